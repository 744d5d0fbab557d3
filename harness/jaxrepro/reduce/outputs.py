"""Follow a value that differs between the two sides, and end with a check of it."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from jaxrepro.diagnose.comparing.observations import Observations
from jaxrepro.diagnose.comparing.results import compare_computations
from jaxrepro.diagnose.comparing.sides import Sides
from jaxrepro.diagnose.differences.sources import sources_of
from jaxrepro.diagnose.differences.values import (
    Value,
    is_apart,
    largest,
    noise_in,
    share_apart,
    worst_place,
)
from jaxrepro.diagnose.replay.kinds import ByResults
from jaxrepro.diagnose.replay.replayer import Replayer
from jaxrepro.reduce.bug import Bug
from jaxrepro.reduce.candidate_runner import Trial
from jaxrepro.reduce.rewriting.layout import formatted
from jaxrepro.reduce.rewriting.program import Program
from jaxrepro.reduce.rewriting.tidy import with_imports
from jaxrepro.reduce.rewriting.trees import (
    Definition,
    Import,
    assignment,
    expression,
    last_name,
    own_parts,
    rewritten,
    statement_at,
    statements,
)
from jaxrepro.run.record import Record
from jaxrepro.search.oracles.base import passed
from jaxrepro.search.strategies.first import Runs

MAX_WATCHED = 6
FAR_FROM_ROUNDING = 0.01  # a gap of this share is kept, if the program's was ten times that
_FILE = "watched.npz"
_START = "watched = []"
_WATCH = """def watch(value):
    watched.extend(map(np.array, jax.tree_util.tree_leaves(value)))
    return value"""
_SAVE = f"np.savez({_FILE!r}, *watched[:1000])"


def _watchable(statement: ast.stmt) -> Iterator[ast.expr]:
    for part in own_parts(statement):
        for node in ast.walk(part):
            is_computed = isinstance(node, ast.Call | ast.BinOp | ast.Subscript | ast.Compare)
            if isinstance(node, ast.expr) and is_computed and last_name(node) != "print":
                yield from [node] * isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
            elif isinstance(node, ast.FormattedValue):
                yield node.value
            elif isinstance(node, ast.Call):
                yield from (
                    each for each in node.args if isinstance(each, ast.Name | ast.Attribute)
                )


def with_watch(text: str, line: int | None) -> Iterator[str]:
    """The program with one expression watched: of that line, or of those that print or save."""
    program = Program(text)
    telling = [
        each
        for each in reversed(program.statements)
        if isinstance(each, ast.Expr)
        and last_name(each.value).startswith(("print", "save", "info"))
    ]
    places = [*filter(None, [statement_at(program.tree, line or 0)]), *telling]
    nodes = list(dict.fromkeys(node for place in places for node in _watchable(place)))
    for node in nodes[:MAX_WATCHED]:
        tree = rewritten(program.tree, {node: expression("watch(value)", value=node)})
        last_import = max((i for i, s in enumerate(tree.body) if isinstance(s, Import)), default=-1)
        first_work = next(
            (i for i, s in enumerate(tree.body) if "watch(" in ast.unparse(s)), last_import + 1
        )
        place = min(first_work, last_import + 1)
        tree.body[place:place] = statements(f"{_START}\n{_WATCH}")
        tree.body += statements(_SAVE)
        lacking = [each for each in ("import jax", "import numpy as np") if f"{each}\n" not in text]
        yield formatted(ast.unparse(with_imports(tree, lacking)))


def _watch_calls(tree: ast.Module) -> list[ast.Call]:
    calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call))
    return [call for call in calls if ast.unparse(call.func) == "watch"]


def _watched_in(record: Record) -> dict[str, Value]:
    sources = sources_of(record)
    arrays = sources.arrays(_FILE) if _FILE in sources.files else {}
    return {name: sources.value_of(array) for name, array in arrays.items()}


def _check(place: str, good: Value, bad: Value) -> str:
    if good.form != bad.form:
        return f"assert ({place}.dtype, {place}.shape) == ({good.dtype!r}, {good.shape})"
    at = worst_place(good, bad)
    right, wrong = good.numbers[at], bad.numbers[at]
    index = [int(each) for each in np.unravel_index(at, good.shape)]
    entry = f"{place}{index}" if index else place
    if good.numbers.dtype.kind in "biu":
        return f"np.testing.assert_equal({entry}.item(), {right})"
    expected = str(right) if np.isfinite(right) else f"float({str(right)!r})"
    gap = abs(right - wrong) / 10 if np.isfinite(right - wrong) else 1e-3 * largest(good)
    return f"np.testing.assert_allclose({entry}, {expected}, rtol=0, atol={gap:.1g})"


@dataclass
class SameChange(Bug):
    tolerance: float
    kind = "output"
    fixed = (_START, _WATCH, _SAVE)

    def _first_apart(self, trial: Trial) -> tuple[str, Value, Value] | None:
        (good, *repeats), bad = map(_watched_in, trial.good), _watched_in(trial.bad[0])
        for name in (name for name in good if name in bad):
            noise = noise_in(good[name], [each.get(name) for each in repeats])
            if is_apart(good[name], bad[name], self.tolerance, noise):
                return name, good[name], bad[name]
        return None

    def judge(self, trial: Trial) -> Runs | bool:
        if not all(map(passed, (*trial.bad, *trial.good))):
            return False
        if not (trial.bad and trial.good):
            return Runs(1, len(trial.bad))
        # A second good run shows a value that differs by chance, as when a seed was taken out.
        return self._first_apart(trial) is not None and (len(trial.good) > 1 or Runs(1, 2))

    def follow(self, trial: Trial) -> None:
        if apart := self._first_apart(trial):
            share = share_apart(*apart[1:])
            self.tolerance = max(self.tolerance, min(share / 10, FAR_FROM_ROUNDING))

    def failing_lines(self, trial: Trial) -> tuple[int, ...]:
        return tuple(call.lineno for call in _watch_calls(ast.parse(trial.text)))

    def scripts(self, trial: Trial) -> list[str]:
        apart = self._first_apart(trial)
        assert apart
        name, good, bad = apart
        program, why = Program(trial.text), f"# What jax {trial.good[0]['jax']} gives."
        without_end = ast.unparse(rewritten(program.tree, {program.tree.body[-1]: []}))
        check = _check(f"watched[{name.removeprefix('arr_')}]", good, bad)
        forms = [f"{without_end}\n{why}\n{check}"]
        calls = _watch_calls(program.tree)
        if len(_watched_in(trial.good[0])) == len(calls) == 1 and "result" not in trial.text:
            statement = program.statement_of(call := calls[0])
            if statement in program.tree.body and not isinstance(statement, Definition):
                kept = assignment("result", expression("np.asarray(v)", v=call.args[0]))
                later = program.tree.body[program.tree.body.index(statement) + 1 :]
                check_alone = ast.Expr(expression("print(np, result)"))
                tree = program.edited({**{s: [] for s in later}, statement: [kept, check_alone]})
                code = ast.unparse(rewritten(tree, {tree.body[-1]: []})).replace(_START, "")
                forms.append(f"{code}\n{why}\n{_check('result', good, bad)}")
        return list(map(formatted, forms))

    def replayer(self, sides: Sides, trial: Trial) -> Replayer | None:
        sides = replace(sides, tolerance=self.tolerance)
        difference = compare_computations(sides, Observations(), differ=True)[1].computation
        return ByResults(sides, difference) if difference else None

    @classmethod
    def resumed(cls, script: str) -> str | None:
        """The working form of a script that `scripts` gave, if that still watches a value."""
        tree = ast.parse(script)
        text = ast.unparse(rewritten(tree, {tree.body[-1]: statements(_SAVE)}))
        return formatted(text) if _WATCH in text else None
