"""Bisect a hang, crash, wrong result or exception."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from jaxrepro.bisect.answer import Answer, Change, Row, State, Status
from jaxrepro.bisect.lab import Lab, Result
from jaxrepro.bisect.readings import GRAVITY, evidence_of, failure_in, mentions, read_failure
from jaxrepro.bisect.search import Reading, Search, Tally
from jaxrepro.errors import CannotInstall, UsageError
from jaxrepro.releases.table import Build
from jaxrepro.runner.record import Record
from jaxrepro.verdict.signature import Failure

_SYNTAX_ERRORS = ("SyntaxError", "IndentationError", "TabError")


@dataclass(frozen=True)
class Question:
    confidence: float = 0.95
    picked: str | None = None  # text of the signature to follow
    suspect: int | None = None  # the index of the build that the user says is bad
    try_all: bool = False
    failure: Failure | None = None  # the one to follow, when it is known already


class FailureBisection:
    def __init__(self, lab: Lab, builds: Sequence[Build], question: Question) -> None:
        self._lab, self._builds, self._question = lab, builds, question
        self._results: list[list[Result]] = [list(records) for records in lab.stored(builds)]
        self._example: Record | None = None
        self.followed = question.failure
        self._rank = (0, False)
        for index in reversed(range(len(builds))):
            for result in self._results[index]:
                self._consider(index, result)
        self.search = self._read_all()

    def read(self, result: Result) -> Reading:
        return read_failure(result, self.followed, self._question.picked)

    def run(self, on_run: Callable[[Build, Result], None]) -> None:
        while (index := self._choose(self.search)) is not None:
            guess = self._choose(self.search.after(index, self.search.likelier_reading(index)))
            if guess not in (None, index):
                self._lab.prepare(self._builds[guess])
            result = self._lab.run(self._builds[index])
            self._results[index].append(result)
            self._consider(index, result)
            self.search = self._read_all()
            on_run(self._builds[index], result)

    def _choose(self, search: Search) -> int | None:
        return search.next_build([self._lab.cost(build) for build in self._builds])

    def _consider(self, index: int, result: Result) -> None:
        """Follow the gravest failure. Among equals, the one that the user's bad build shows."""
        if isinstance(result, CannotInstall) or (failure := failure_in(result)) is None:
            return
        if result["kind"] in _SYNTAX_ERRORS and not any(s["frames"] for s in result["stacks"]):
            raise UsageError(
                f"{result['repro']} does not parse: {result['message']}.",
                "Correct it, and run the command again.",
            )
        if self._question.picked and not mentions(result, self._question.picked):
            return
        if (given := self._question.failure) and not given.is_like(failure):
            return
        rank = GRAVITY[result["outcome"]], index == self._question.suspect
        if rank > self._rank:
            self.followed, self._example, self._rank = given or failure, result, rank

    def _read_all(self) -> Search:
        tallies = [Tally.of(map(self.read, results)) for results in self._results]
        question = self._question
        # An exception is often a missing API, with the real failure somewhere else in the range.
        mere_exception = self._rank == (GRAVITY["error"], False)
        try_all = question.try_all or (mere_exception and not (question.picked or question.failure))
        return Search(tallies, question.confidence, suspect=question.suspect, try_all=try_all)

    def answer(self, status: Status | None = None) -> Answer:
        search, builds = self.search, self._builds
        changes = [
            Change(
                builds[edge.before],
                builds[edge.after],
                "broke" if edge.broke else "fixed",
                edge.probability,
                list(builds[edge.before + 1 : edge.after]),
            )
            for edge in search.edges()
        ]
        bad = search.likeliest_bad()
        rows = []
        for index, (build, tally) in enumerate(zip(builds, search.tallies, strict=True)):
            state: State = "bad" if tally.bad else "good" if tally.good else "not run"
            beside = (
                [i for i in search.testable if i < index][-1:],
                [i for i in search.testable if i > index][:1],
            )
            enclosed = not tally.testable and all(side and side[0] in bad for side in beside)
            evidence = evidence_of(self._results[index])
            rows.append(
                Row(build, state if tally.testable else "other", evidence, index in bad or enclosed)
            )
        others: dict[str, dict[str, None]] = defaultdict(dict)
        for build, results in zip(builds, self._results, strict=True):
            for result in results:
                if self.read(result) is Reading.OTHER:
                    why = result.cause if isinstance(result, CannotInstall) else failure_in(result)
                    if why:
                        others[str(why)][build.label] = None
        bad_tallies = [search.tallies[index] for index in bad]
        failures, runs = sum(t.bad for t in bad_tallies), sum(t.bad + t.good for t in bad_tallies)
        return Answer(
            status or self._conclusion(changes),
            rows,
            changes,
            signature=str(self.followed) if self.followed else None,
            example=self._example,
            failure_rate=failures / runs if runs else None,
            other_failures={why: list(labels) for why, labels in others.items()},
        )

    def _conclusion(self, changes: list[Change]) -> Status:
        if changes:
            return "found"
        if self.search.posterior:
            return "always_fails"
        return "never_fails" if self.search.testable else "untestable"
