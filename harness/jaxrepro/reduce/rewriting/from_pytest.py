"""A file of pytest tests as a script that calls them."""

import ast
from collections.abc import Iterator, Sequence

from jaxrepro.reduce.rewriting.trees import (
    Changes,
    Function,
    all_statements,
    is_main_guard,
    last_name,
    rewritten,
    statements,
)
from jaxrepro.system.errors import UsageError

_BUILT_IN = {"tmp_path": "pathlib.Path(tempfile.mkdtemp())"}
_NOT_RUN = ("skip", "xfail")


def _marks(definition: Function | ast.ClassDef, name: str) -> list[ast.expr]:
    return [each for each in definition.decorator_list if last_name(each) == name]


def _parameters(function: Function) -> list[str]:
    """List the parameters that pytest fills."""
    names = [each.arg for each in function.args.args if each.arg != "self"]
    return names[: len(names) - len(function.args.defaults)]


def _loops(definitions: Sequence[Function | ast.ClassDef]) -> Iterator[tuple[list[str], str]]:
    """The names and the values of each `parametrize`."""
    for mark in (mark for each in definitions for mark in _marks(each, "parametrize")):
        assert isinstance(mark, ast.Call)
        named, values = ast.literal_eval(mark.args[0]), mark.args[1]
        names = named.replace(",", " ").split() if isinstance(named, str) else list(named)
        plain: Changes = {
            node: ast.Tuple(node.args, ast.Load()) if names[1:] else node.args[0]
            for node in ast.walk(values)
            if isinstance(node, ast.Call) and last_name(node) == "param"
        }
        yield names, ast.unparse(rewritten(values, plain))


class _Caller:
    def __init__(self, tree: ast.Module) -> None:
        functions = (each for each in tree.body if isinstance(each, Function))
        self.fixtures = {each.name: each for each in functions if _marks(each, "fixture")}

    def _value_of(self, name: str, given: Sequence[str], lines: dict[str, str]) -> str:
        """Adds to `lines` those that make it."""
        if name in given:
            return name
        if name not in self.fixtures.keys() | _BUILT_IN.keys():
            raise UsageError(
                f"The fixture {name} is pytest's or a plugin's, so a script cannot call it.",
                "Write a script that does what the test does, and reduce that.",
            )
        if (made := f"the_{name}") not in lines:
            fixture = self.fixtures.get(name)
            value = self._call(name, fixture, given, lines) if fixture else _BUILT_IN[name]
            if fixture and any(isinstance(node, ast.Yield) for node in ast.walk(fixture)):
                lines[f"open_{name}"], value = value, f"next(open_{name})"
            lines[made] = value
        return made

    def _call(self, name: str, of: Function, given: Sequence[str], lines: dict[str, str]) -> str:
        return f"{name}({', '.join(self._value_of(p, given, lines) for p in _parameters(of))})"

    def code_for(self, test: Function, owner: ast.ClassDef | None) -> str:
        if owner and owner.bases:  # unittest's, which sets itself up
            return f"{owner.name}({test.name!r}).debug()"
        loops, lines = list(_loops([test, *filter(None, [owner])])), dict[str, str]()
        given = [name for names, _ in loops for name in names]
        for name, fixture in self.fixtures.items():
            if "autouse=True" in ast.unparse(_marks(fixture, "fixture")[0]):
                self._value_of(name, given, lines)
        call = self._call(f"{owner.name}().{test.name}" if owner else test.name, test, given, lines)
        code = "; ".join([*(f"{name} = {value}" for name, value in lines.items()), call])
        heads = [f"for {', '.join(names)} in {values}:" for names, values in loops]
        return "\n".join(" " * depth + line for depth, line in enumerate([*heads, code]))


def _tests(tree: ast.Module) -> Iterator[tuple[Function, ast.ClassDef | None]]:
    for top in tree.body:
        is_a_case = isinstance(top, ast.ClassDef) and "Test" in ast.unparse(top).partition(":")[0]
        owner = top if isinstance(top, ast.ClassDef) and is_a_case else None
        for each in owner.body if owner else [top]:
            is_a_test = isinstance(each, Function) and each.name.startswith("test")
            if isinstance(each, Function) and is_a_test:
                yield from [(each, owner)] * (not any(_marks(each, mark) for mark in _NOT_RUN))


def calling_the_tests(sources: Sequence[str], chosen: Sequence[str]) -> str:
    """Write a script that calls the chosen tests.

    `sources` are each conftest.py and then the file. `chosen` are the parts after its `::`.
    """
    tree = ast.Module([each for source in sources for each in statements(source)], [])
    caller, wanted = _Caller(tree), {part.partition("[")[0] for part in chosen}
    calls = [
        caller.code_for(test, owner)
        for test, owner in _tests(tree)
        if wanted <= {test.name, owner.name if owner else ""}
    ]
    if not calls:
        raise UsageError("That names no test.", "Name one like tests/test_model.py::test_loss.")
    definitions = (s for s in all_statements(tree) if isinstance(s, Function | ast.ClassDef))
    marks = [mark for each in definitions for mark in each.decorator_list]
    gone = [
        *(each for each in marks if last_name(each) == "fixture" or "mark." in ast.unparse(each)),
        *filter(is_main_guard, tree.body),
    ]
    code = ast.unparse(rewritten(tree, {each: [] for each in gone}))
    return "\n".join([code, "import pathlib, tempfile", *calls])
