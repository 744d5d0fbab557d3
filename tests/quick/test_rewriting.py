"""The reducer's edits, with no run of jax."""

import ast
import random
import subprocess
import sys
import textwrap

import numpy as np
import pytest

from conftest import ROOT
from jaxrepro.programs.document import Cell
from jaxrepro.reduce.rewriting.cells import plain_python
from jaxrepro.reduce.rewriting.edits import expressions, functions, transforms
from jaxrepro.reduce.rewriting.layout import lines_of_code
from jaxrepro.reduce.rewriting.marks import marked
from jaxrepro.reduce.rewriting.one_file import Joined
from jaxrepro.reduce.rewriting.program import Program
from jaxrepro.reduce.rewriting.tidy import unbound_uses
from jaxrepro.reduce.shrink import PASSES
from jaxrepro.run.child._jaxrepro_hook.as_code import EXACT, PLAIN, VARIED, as_code
from jaxrepro.search.strategies.first import FirstAccepted, Runs


def edited(propose, source):
    program = Program(textwrap.dedent(source))
    return [ast.unparse(program.edited(edit.changes)) for edit in propose(program)]


@pytest.mark.parametrize("name", ["circuit", "quantize", "drawdown"])
def test_a_walk_of_random_edits_never_leaves_a_name_unbound(name):
    text, chance = (ROOT / f"tests/long_programs/{name}.py").read_text(), random.Random(name)
    compile(marked(Program(text)), "", "exec")
    for _ in range(25):
        program = Program(text)
        if edits := list(chance.choice(PASSES).propose(program)):
            tree = program.edited(chance.choice(edits).changes)
            after = ast.unparse(tree)
            assert list(unbound_uses(ast.parse(after))) == []
            text = after if len(after) > len(text) / 2 else text


@pytest.mark.parametrize(
    ("source", "unbound"),
    [
        ("print(x); x = 1", {"x"}),
        ("x = 1\ndef f():\n    x = x + 1", {"x"}),
        ("def f(): return later\nlater = lambda: last\nlast = [x for x in 'a']\nx", {"x"}),
        ("def f():\n    global g\n    g = 1\nf(); print(g)", set()),
        ("class A:\n    a = 1\n    b = a\n    def f(self, c=b): return c, A", set()),
        ("try: pass\nexcept OSError as e: print(e)", set()),
    ],
)
def test_unbound_names(source, unbound):
    assert {name for _, name in unbound_uses(ast.parse(source))} == unbound


def test_an_inlined_function_keeps_the_callers_variables():
    source = """
        def scaled(x, by=3):
            total = x * by
            return total + 1
        total = 10
        result = scaled(total + 1) + total
        assert result == 44
    """
    (text,) = edited(functions.inlined_functions, source)
    assert "def " not in text and "assert" in text
    exec(text, {})


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("jax.jit(f, static_argnums=0)(a, b)", "f(a, b)"),
        ("jax.vmap(f, (0, None))(a, b)", "f(a[0], b)"),
        ("jax.value_and_grad(f)(a)", "(f(a), a)"),
        ("lax.scan(f, a, b)", "f(a, b[0])"),
        ("lax.fori_loop(2, 9, f, a)", "f(2, a)"),
    ],
)
def test_transformations_are_peeled(before, after):
    assert f"print({after})" in edited(transforms.peelings, f"print({before})")


def test_equal_sizes_and_the_device_count_shrink_together():
    source = "print('--xla_force_host_platform_device_count=8', ones((8, 3)))"
    fewer = "print('--xla_force_host_platform_device_count=2', ones((2, 3)))"
    assert fewer in edited(expressions.smaller_numbers, source)


def test_joined_modules_print_what_the_package_does(jaxrepro):
    files = {
        "pkg/__init__.py": "from .a import value as first\nprint('loading', __name__)",
        "pkg/a.py": "import math\nSIZE = 2\ndef value(): return math.floor(SIZE * 1.5)\n"
        "if __name__ == '__main__': print('never')",
        "pkg/deep/b.py": "from .. import a\nSIZE = 5\ncount = 0\n"
        "def value(SIZE=SIZE):\n    global count\n    count += 1\n    return SIZE + a.SIZE",
        "pkg/star.py": "import os.path as math\nTAU = math.sep",
        "pkg/main.py": "import pkg.deep.b\nfrom pkg import a, first\nfrom .star import *\n"
        "def run(count):\n    from pkg.deep import b\n    value = b.value(SIZE=1)\n"
        "    return value, a.value(), b.count, count\n"
        "a.SIZE = 4\nprint(run(7), first(), pkg.deep.b.value(), TAU, __name__)",
    }
    for name, text in files.items():
        jaxrepro.script(text, name)
    main = jaxrepro.folder / "pkg/main.py"
    text = ast.unparse(
        ast.Module(Joined(main.read_text(), main, "pkg", [jaxrepro.folder]).body, [])
    )
    expected = subprocess.check_output([sys.executable, "-m", "pkg.main"], cwd=jaxrepro.folder)
    assert subprocess.check_output([sys.executable, "-I", "-c", text], cwd="/") == expected


def test_a_notebooks_magics_become_python():
    cells = ["%matplotlib inline\n!ls\n%time x = 7 % 4", "%%bash\nexit 1", "1 / 0", "y = x + 1\ny"]
    names = {}
    exec(plain_python(Cell(at, text, text == "1 / 0") for at, text in enumerate(cells)), names)
    assert names["y"] == 4


def test_lines_of_code():
    assert lines_of_code('"""One,\ntwo."""\n\n# why\nx = (\n    1\n)\n') == 3


@pytest.mark.parametrize("dtype", ["float32", "float64", "int8", "bool", "complex64"])
def test_a_value_as_code_has_its_shape_and_type(dtype):
    array = (np.random.default_rng(0).normal(size=(2, 3)) * 9).astype(dtype)
    array[0, 0] = np.inf if "float" in dtype else 0
    for form in (PLAIN, VARIED, EXACT):
        made = eval(as_code({"a": (array,), "b": "it's"}, form, []), {"np": np})
        assert (made["a"][0].shape, made["a"][0].dtype, made["b"]) == ((2, 3), dtype, "it's")
    assert (made["a"][0] == array).all()


def test_the_first_candidate_is_settled_first_and_its_acceptance_ends_the_rest():
    def judge(_, bad, good):
        return (all(bad) and (all(good) if good else Runs(1, 1))) if bad else Runs(1)

    strategy = FirstAccepted(judge)
    strategy.start([[]] * 6)
    assert strategy.ask(2, []) == [0, 2]
    strategy.tell(0, False)
    strategy.tell(2, True)
    assert strategy.ask(2, []) == [3, 4]
    strategy.tell(3, True)
    assert (strategy.result(), strategy.can_do_without(4)) == ([False, True, None], True)
