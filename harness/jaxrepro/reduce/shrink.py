"""Try edits, and keep each that makes the program smaller and keeps the bug."""

import ast
import copy
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce
from itertools import islice
from operator import or_
from typing import Literal, NamedTuple

from jaxrepro.reduce.bug import Bug
from jaxrepro.reduce.candidate_runner import CandidateRunner, Judge, Trial
from jaxrepro.reduce.rewriting.edits import expressions, functions, statements, transforms, values
from jaxrepro.reduce.rewriting.layout import formatted
from jaxrepro.reduce.rewriting.program import Edit, Program, number_of
from jaxrepro.reduce.rewriting.trees import bulk_of_constants, weight

EDITS_AT_A_GLANCE = 6


class Pass(NamedTuple):
    propose: Callable[[Program], Iterable[Edit]]
    at_once: bool = False  # most of its edits are harmless, so all are tried together first
    needs_values: bool = False
    keeps_values: bool = False  # what is left of the program computes what it did


# Each starts from the best program so far. Those that take the most for a run come first.
PASSES = (
    Pass(statements.never_run, at_once=True, needs_values=True, keeps_values=True),
    Pass(statements.after_the_failure, at_once=True, keeps_values=True),
    Pass(values.later_starts, needs_values=True),
    Pass(statements.clutter, at_once=True, keeps_values=True),
    Pass(statements.messages_and_checks, at_once=True, keeps_values=True),
    Pass(values.settings, at_once=True, needs_values=True, keeps_values=True),
    Pass(statements.single_rounds),
    Pass(values.assigned_stand_ins, needs_values=True),
    Pass(statements.deletions, keeps_values=True),
    Pass(functions.freed_methods, at_once=True, keeps_values=True),
    Pass(functions.inlined_functions, at_once=True, keeps_values=True),
    Pass(functions.unused_parameters, at_once=True, keeps_values=True),
    Pass(statements.unwrappings, keeps_values=True),
    Pass(transforms.peelings),
    Pass(values.inner_stand_ins, needs_values=True),
    Pass(expressions.operands, needs_values=True),
    Pass(values.real_data, needs_values=True, keeps_values=True),
    Pass(expressions.fewer_items),
    Pass(expressions.smaller_numbers),
    Pass(functions.inlined_variables, at_once=True, keeps_values=True),
)
Size = tuple[int, int, float]


class _Candidate(NamedTuple):
    edits: Sequence[Edit]
    tree: ast.Module
    text: str


def _size(program: Program, tree: ast.Module) -> Size:
    return values.files_read(program, tree), weight(tree), round(bulk_of_constants(tree), 6)


@dataclass
class Shrinker:
    runner: CandidateRunner
    bug: Bug
    history: list[Trial]  # the best is last
    on_better: Callable[[], None]
    data: set[float] = field(default_factory=set)  # the user's numbers that were written in
    _refused: set[str] = field(default_factory=set)  # the texts of candidates
    _tried: set[str] = field(default_factory=set)  # the gists of edits
    _noted: Program | None = None

    def shrink(self, *, may_screen: bool) -> None:
        """Try edits until none helps. One that failed gets a second chance only in a last round."""
        passes = [each for each in PASSES if each.keeps_values or self.bug.may_change_values]
        while True:
            while self._round(passes, may_screen=may_screen):
                pass
            self._tried.clear()
            if not self._run(next(each for each in passes if each.propose is statements.deletions)):
                return

    def _round(self, passes: Sequence[Pass], *, may_screen: bool) -> bool:
        if may_screen:
            self._adopt("screens")
        return bool(sum(map(self._run, passes)))

    def _program(self, *, with_values: bool) -> Program:
        best = self.history[-1]
        if self._noted and self._noted.text == best.text:
            return self._noted
        readers = self._noted.readers if self._noted else frozenset()
        program = Program(best.text, self.bug.failing_lines(best), readers=readers)
        if with_values:
            program = self._noted = self.runner.noted(program)
            if not program.readers:
                self._adopt("stands_alone")
            if (
                self.runner.workers
                and self.runner.stands_alone
                and self.bug.can_be_judged_elsewhere
            ):
                self._adopt("is_remote")
        return program

    def _adopt(self, way: Literal["stands_alone", "screens", "is_remote"]) -> None:
        """Run candidates in that way from now on, if the best one shows the bug in it."""
        if not getattr(self.runner, way):
            changed = copy.copy(self.runner)
            setattr(changed, way, True)
            setattr(self.runner, way, bool(changed.accepted(self.history[-1].text, self.bug.judge)))

    def _run(self, one: Pass) -> bool:
        """Run one pass, and say whether it made the program smaller."""
        count = len(self.history)
        while self._run_a_stretch(one):
            pass
        return len(self.history) > count

    def _run_a_stretch(self, one: Pass) -> bool:
        """Run a pass for a while, and say whether it has more to try.

        Where one run says enough of a candidate, only the last of a few gets the whole test.
        """
        program, tried = self._program(with_values=one.needs_values), set(self._tried)
        if glance := self.bug.glance:
            kept = list(islice(self._accepted(one, program, glance), EDITS_AT_A_GLANCE))
            if not kept:
                return False
            if trial := self.runner.accepted(kept[-1].text, self.bug.judge):
                self._keep(trial)
                return len(kept) == EDITS_AT_A_GLANCE
            self._tried = tried
        for trial in self._accepted(one, program, self.bug.judge):
            self._keep(trial)
        return False

    def _accepted(self, one: Pass, program: Program, judge: Judge) -> Iterator[Trial]:
        """Give the candidates that keep the bug. Each has the edits of those before it."""
        edits = [edit for edit in one.propose(program) if edit.gist not in self._tried]
        waiting = deque([edits] if one.at_once and edits else ([edit] for edit in edits))
        made, tree = Edit({}), program.tree
        while batch := list(self._ready(program, made, tree, waiting)):
            trials = self.runner.first_accepted([each.text for each in batch], judge)
            again: list[Sequence[Edit]] = []
            winner = None
            for candidate, (trial, verdict) in zip(batch, trials, strict=True):
                if verdict and not winner:
                    winner = candidate, trial
                elif verdict is False:
                    self._refused.add(candidate.text)
                    again += self._after_refusal(candidate.edits)
                else:
                    again.append(candidate.edits)
            waiting.extendleft(map(list, reversed(again)))
            if winner:
                made, tree = reduce(or_, winner[0].edits, made), winner[0].tree
                made = program.what_is_gone(tree) | made
                self._note_data(winner[0].edits)
                yield winner[1]

    @property
    def _batch_size(self) -> int:
        return self.runner.driver_of_candidates.executor.slots + 1

    def _after_refusal(self, edits: Sequence[Edit]) -> list[Sequence[Edit]]:
        if middle := len(edits) // 2:
            return [edits[:middle], edits[middle:]]
        self._tried.add(edits[0].gist)
        return []

    def _ready(
        self, program: Program, made: Edit, now: ast.Module, waiting: deque[list[Edit]]
    ) -> Iterator[_Candidate]:
        """The next few that are worth a run."""
        present, size = set(map(number_of, ast.walk(now))), _size(program, now)
        failing = present & set(map(number_of, program.failing))
        texts: set[str] = set()
        while waiting and len(texts) < self._batch_size:
            edits = [e for e in waiting.popleft() if present.issuperset(map(number_of, e.changes))]
            if not edits:
                continue
            together = reduce(or_, edits)
            tree = program.edited((made | together).changes)
            code = _valid_code(tree)
            loses_the_failure = together.is_a_cut and failing - set(map(number_of, ast.walk(tree)))
            is_whole = code and all(piece in code for piece in self.bug.fixed)
            is_worth_a_run = is_whole and not loses_the_failure and _size(program, tree) < size
            if is_worth_a_run and (text := formatted(code)) not in {*self._refused, *texts}:
                texts.add(text)
                yield _Candidate(edits, tree, text)
            elif edits[1:]:
                waiting.extendleft(map(list, reversed(self._after_refusal(edits))))

    def _note_data(self, edits: Sequence[Edit]) -> None:
        for edit in (each for each in edits if each.holds_data):
            written = (new for new in edit.changes.values() if isinstance(new, ast.AST))
            self.data.update(*map(_numbers_in, written))

    def _keep(self, trial: Trial) -> None:
        self.history.append(trial)
        self.bug.follow(trial)
        self.on_better()

    def holds_data(self, text: str) -> bool:
        return bool(self.data & _numbers_in(ast.parse(text)))


def _numbers_in(tree: ast.AST) -> set[float]:
    lists = (node for node in ast.walk(tree) if isinstance(node, ast.List))
    found = (
        node.value for each in lists for node in ast.walk(each) if isinstance(node, ast.Constant)
    )
    return {value for value in found if isinstance(value, int | float)}


def _valid_code(tree: ast.Module) -> str:
    """Empty if it is no program, as when a `return` has lost its function."""
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(code := ast.unparse(tree), "", "exec", dont_inherit=True)
    except (SyntaxError, ValueError, AttributeError, RecursionError):
        return ""
    return code
