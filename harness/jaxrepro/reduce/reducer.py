"""One reduction: find the bug, shrink the program while it keeps it, and confirm what is left."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from jaxrepro.environments.inventory import Inventory
from jaxrepro.reduce import symptom
from jaxrepro.reduce.bug import Bug
from jaxrepro.reduce.candidate_runner import CandidateRunner, Trial
from jaxrepro.reduce.confirm import Confirmed, confirm, module_that_shows_it
from jaxrepro.reduce.result_file import Earlier, ResultFile
from jaxrepro.reduce.shrink import Shrinker
from jaxrepro.rewriting.layout import formatted, lines_of_code
from jaxrepro.runner.job import Job
from jaxrepro.runner.record import Record
from jaxrepro.runner.scrub import Scrubber
from jaxrepro.search.driver import OutOfBudget
from jaxrepro.upgrade.findings import Symptom

GO_ON = "The same command goes on from here."


@dataclass
class Reduction:
    lines_before: int
    script: Path | None = None  # None if there was nothing to reduce
    lines: int | None = None
    runs: int = 0
    seconds: float = 0.0
    symptom: Symptom | None = None
    signature: str | None = None
    rate_before: tuple[int, int] | None = None  # the runs that showed it, and all runs
    rate: tuple[int, int] | None = None  # of the script; None if that was not confirmed
    module: Path | None = None
    holds_data: bool = False
    is_finished: bool = False
    interrupted: bool = False
    notes: list[str] = field(default_factory=list)


@dataclass
class Reducer:
    runner: CandidateRunner
    file: ResultFile
    earlier: Earlier | None
    inventory: Inventory  # of the bad side
    answer: Reduction
    on_shorter: Callable[[], None]

    def find_bug(
        self, job: Job, text: str, repeat: int | None, tolerance: float
    ) -> tuple[Bug, Trial]:
        """In the program as the user runs it, and then in an earlier result or else in `text`."""
        runner, earlier = self.runner, formatted(self.earlier.code) if self.earlier else None
        if failure := symptom.failure_of_program(runner, job, repeat):
            self.answer.signature = failure.first["signature"]
            self.answer.rate_before = failure.rate[0], sum(failure.rate)
            if trial := symptom.first_trial(runner, failure, list(filter(None, (earlier, text)))):
                return failure, trial
            raise symptom.lost_in_one_file(runner, text, failure.first["signature"] or "")
        resumed = symptom.resumed_silent_bug(runner, earlier, tolerance) if earlier else None
        return resumed or symptom.silent_bug(runner, text, tolerance)

    def _save(self, code: str, run: Record, *, holds_data: bool) -> None:
        answer, packages = self.answer, self.inventory.packages
        used = self.inventory.providers_of(run.get("imports", ())) | {"jax", "jaxlib"}
        found = (packages[name] for name in sorted(used & packages.keys()))
        pins = [Scrubber().source(package.pin) for package in found if not package.folder]
        answer.holds_data = holds_data or bool(self.earlier and self.earlier.holds_data)
        self.file.write(code, self.inventory.python, pins, holds_data=answer.holds_data)
        before, answer.lines, answer.script = answer.lines, lines_of_code(code), self.file.path
        if answer.lines < (before or math.inf):
            self.on_shorter()

    def _shrunk(
        self, shrinker: Shrinker, whole_timeout_s: float, *, may_screen: bool
    ) -> tuple[Confirmed | None, list[str]]:
        """The best script that holds up, and notes on it."""
        runner, notes = self.runner, list[str]()
        self.answer.is_finished = False
        try:
            shrinker.shrink(may_screen=may_screen)
            self.answer.is_finished = True
        except OutOfBudget:
            notes.append(f"Time ran out after {runner.driver.max_seconds:g} s. {GO_ON}")
        with self._afresh() as fresh:
            return confirm(fresh, shrinker.bug, shrinker.history, whole_timeout_s, notes), notes

    @contextmanager
    def _afresh(self) -> Iterator[CandidateRunner]:
        """In fresh processes on this machine, for as long as that takes."""
        driver = self.runner.driver
        budget, driver.max_seconds = driver.max_seconds, math.inf
        yield replace(self.runner, screens=False, is_remote=False)
        driver.max_seconds = budget

    def reduce(self, bug: Bug, first: Trial, whole_timeout_s: float) -> None:
        answer, runner = self.answer, self.runner

        def on_better() -> None:
            best = shrinker.history[-1]
            self._save(bug.scripts(best)[0], best.bad[0], holds_data=shrinker.holds_data(best.text))
            slowest = max(best.bad, key=lambda run: run["wall_s"])
            symptom.set_timeouts(runner, slowest, next(iter(best.good), None))

        answer.symptom, shrinker = bug.symptom, Shrinker(runner, bug, [first], on_better)
        on_better()
        # Without Landlock, a library that was imported ahead could write past our stand-ins.
        may_screen = "confinement" not in first.bad[0].get("unseen", ())
        confirmed, notes = self._shrunk(shrinker, whole_timeout_s, may_screen=may_screen)
        trial = confirmed.trial if confirmed else first
        if answer.is_finished and runner.screens and trial is not shrinker.history[-1]:
            # Screening has led it astray, so go on from what held up, in fresh processes.
            del shrinker.history[shrinker.history.index(trial) + 1 :]
            runner.screens = False
            bug.follow(trial)
            on_better()
            confirmed, notes = self._shrunk(shrinker, whole_timeout_s, may_screen=False)
        answer.notes += notes
        if confirmed:
            script, failure = confirmed.script, confirmed.failure
            self._save(script, failure, holds_data=shrinker.holds_data(script))
            answer.signature, answer.rate = failure["signature"], confirmed.rate
            with self._afresh() as fresh:
                if module := module_that_shows_it(fresh, bug, confirmed):
                    answer.module = self.file.write_module(Scrubber().source(module))
