"""One suite between two sides: its runs, and all that is known of it so far."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from jaxrepro.diagnose.suites.as_cause import cause_of, label_of, suite_of
from jaxrepro.diagnose.suites.asking import Answers, Ask, Steps, side_by_side
from jaxrepro.diagnose.suites.blame import Blamed
from jaxrepro.diagnose.suites.cause import Cause
from jaxrepro.diagnose.suites.changes import (
    Changes,
    broken_tests,
    find_changes,
    passing_tests,
    whole_runs,
)
from jaxrepro.diagnose.suites.groups import Group
from jaxrepro.diagnose.suites.results import error_text, fails, passes, result_in
from jaxrepro.run.job import Job
from jaxrepro.run.record import WHOLE_RUN, Record
from jaxrepro.system.errors import JaxreproError
from jaxrepro.system.terminal import plural

MAX_HELD = 3  # breaks by other packages, one behind the other


@dataclass(frozen=True)
class Tally:
    """What became of the tests of one suite that are in no cause."""

    suite: str
    compared: int = 0  # that passed on at least one side
    fail_on_both: int = 0
    no_longer_run: list[str] = field(default_factory=list)  # passed, and are now skipped or gone
    flaky: dict[str, tuple[int, int]] = field(default_factory=dict)  # failures, and runs
    undone: list[str] = field(default_factory=list)  # what could not be told, as sentences
    notes: list[str] = field(default_factory=list)
    has_trouble: bool = False  # a side could not be run at all


@dataclass
class Layer:
    """The changes along one axis. Behind another package's break, a further one holds that back."""

    axis: Sequence[Job]
    is_fixed: bool = False
    held: tuple[str, ...] = ()
    changes: Changes = field(default_factory=Changes)
    blamed: list[tuple[Group, Blamed]] = field(default_factory=list)

    @property
    def unblamed(self) -> list[Group]:
        done = [id(group) for group, _ in self.blamed]
        return [group for group in self.changes.placed if id(group) not in done]

    def behind(self, group: Group, pins: Sequence[str]) -> "Layer":
        """Give the layer that keeps these versions, from the release at which the group broke."""
        start = self.axis.index(group.bad)
        rest = (
            j.with_overrides(packages=(*j.overrides.packages, *pins)) for j in self.axis[start:]
        )
        return Layer([*self.axis[:start], *rest], held=(*self.held, *pins))


@dataclass
class Suite:
    axis: Sequence[Job]  # from the first side to the second, with the releases between them
    sides: tuple[str, str] | None = None  # as they were typed, if they are not both releases
    answers: Answers = field(default_factory=Answers)
    layers: list[Layer] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    is_finished: bool = False

    @property
    def name(self) -> str:
        return suite_of(self.axis[0])

    @property
    def ends(self) -> list[Record]:
        """The first whole run of each side, if both were made."""
        runs = [run for job in (self.axis[0], self.axis[-1]) for run in self.answers.runs(job)[:1]]
        records = [run for run in runs if not isinstance(run, JaxreproError)]
        return records if len(records) == 2 else []

    def compare(self) -> Steps[None]:
        yield from whole_runs(self.answers, self.axis[0], self.axis[-1])
        if ends := self.ends:
            self.layers += Layer(self.axis), Layer(self.axis[::-1], is_fixed=True)
            yield from side_by_side(
                find_changes(self.answers, layer.axis, broken_tests(*runs), layer.changes)
                for layer, runs in zip(self.layers, (ends, ends[::-1]), strict=True)
            )

    def hiding(self, layer: Layer, group: Group, blamed: Blamed) -> bool:
        """Whether the group's tests may have a further break behind another package's."""
        can_hold = not (self.sides or layer.is_fixed or len(layer.held) >= MAX_HELD)
        return can_hold and bool(blamed.pins) and WHOLE_RUN not in group.tests

    def look_behind(self, layer: Layer, tests: Sequence[str]) -> Steps[None]:
        """Run these tests on the second side of a layer that holds a package back."""
        self.layers.append(layer)
        last, held = layer.axis[-1], ", ".join(layer.held)
        is_most = 2 * len(tests) > len(passing_tests(self.ends[0]))
        yield [Ask(last, None if is_most else tests)]
        results = {test: self.answers.latest(last, test, in_company=False) for test in tests}
        if not any(results.values()):
            self.notes.append(f"With {held}, the tests could not be run on {label_of(last)}.")
            return
        count = sum(map(passes, results.values()))
        self.notes.append(f"With {held}, it passes {count} of the {len(tests)} that broke so.")
        broken = [test for test, result in results.items() if fails(result)]
        yield from find_changes(self.answers, layer.axis, broken, layer.changes)

    def causes(self) -> Iterator[Cause]:
        for layer in self.layers:
            unblamed = ((group, None) for group in (*layer.unblamed, *layer.changes.unplaced))
            for group, blamed in (*layer.blamed, *unblamed):
                yield cause_of(
                    group, blamed, is_fixed=layer.is_fixed, held=layer.held, sides=self.sides
                )

    def _undone(self) -> Iterator[str]:
        for job in (self.axis[0], self.axis[-1]):
            where = f"On {label_of(job)}"
            for run in self.answers.runs(job)[:1]:
                if isinstance(run, JaxreproError):
                    yield f"{where} it could not be run. {run.cause}"
                elif left := run.get("tests_left"):
                    yield f"{where}, pytest ended before {plural(left, 'test')} had run."
        if (ends := self.ends) and not any(map(passing_tests, ends)):
            results = *ends[1].get("test_results", {}).values(), result_in(ends[1], WHOLE_RUN)
            said = [f" {error_text(each)}" for each in results if each and fails(each)]
            yield f"No test of pytest's passed on either side.{''.join(said[:1])}"
        elif not self.is_finished:
            groups = (group for layer in self.layers for group in layer.changes.unconfirmed)
            count = sum(len(group.tests) for group in groups)
            more = f" {plural(count, 'test')} changed, and may be flaky." if count else ""
            yield f"It was not finished.{more}"

    def tally(self) -> Tally:
        if not (ends := self.ends):
            runs = (run for job in (self.axis[0], self.axis[-1]) for run in self.answers.runs(job))
            has_trouble = any(isinstance(run, JaxreproError) for run in runs)
            return Tally(self.name, undone=list(self._undone()), has_trouble=has_trouble)
        old, new = ends
        later = {test: result_in(new, test) for test in passing_tests(old)}
        failing = (test for test, result in old.get("test_results", {}).items() if fails(result))
        flaky = (each for layer in self.layers for each in layer.changes.flaky)
        return Tally(
            self.name,
            compared=len({*later, *passing_tests(new)}),
            fail_on_both=sum(fails(result_in(new, test)) for test in failing),
            no_longer_run=[t for t, r in later.items() if not (passes(r) or fails(r))],
            flaky={each.test: (each.failures, each.runs) for each in flaky},
            undone=list(self._undone()),
            notes=self.notes,
        )
