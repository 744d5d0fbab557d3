"""Turn a failing program into one short script."""

import time
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path

from jaxrepro.diagnose.one_target import MAX_RUNS_PER_CORE, OneTargetRequest
from jaxrepro.diagnose.triage.case import Case
from jaxrepro.diagnose.triage.request import TriageRequest
from jaxrepro.envs.cache import lease
from jaxrepro.envs.environment import Environment
from jaxrepro.envs.inventory import Inventory
from jaxrepro.reduce.candidate_runner import CandidateRunner
from jaxrepro.reduce.first_candidate import NothingToReduce
from jaxrepro.reduce.reducer import GO_ON, Reducer, Reduction
from jaxrepro.reduce.result_file import ResultFile
from jaxrepro.reduce.start import as_one_file, python_program
from jaxrepro.run.executors.executor import MAX_SILENCE_S, Event, Executor, Notice
from jaxrepro.run.executors.pool import Pool
from jaxrepro.run.job import Job
from jaxrepro.run.requests.consent import before_a_search
from jaxrepro.run.requests.moved_packages import reporting_moved_packages
from jaxrepro.run.requests.request import Listener
from jaxrepro.run.store.files import Store
from jaxrepro.search.driver import Driver, OutOfBudget
from jaxrepro.system.errors import UsageError
from jaxrepro.system.hashing import digest
from jaxrepro.system.machine import usable_cores
from jaxrepro.system.processes.protection import CausedByProtection
from jaxrepro.system.processes.scratch import scratch_folder
from jaxrepro.system.processes.warm import end_idle_keepers

DEFAULT_MAX_TIME_S = 1800


@dataclass(frozen=True, kw_only=True)
class ReduceRequest(OneTargetRequest):
    out: Path
    repeat: int | None = None
    max_time: float = DEFAULT_MAX_TIME_S
    fresh: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.scheduler is not None and self.python is not None:
            raise UsageError("Workers cannot use --python.", "Use --jax, or leave out --scheduler.")
        if self.out.suffix != ".py":
            raise UsageError(f"--out {self.out} does not end in .py.", "Name it like small.py.")


@dataclass
class _Progress:
    """A listener that sums the runs up, where others would list them."""

    answer: Reduction
    listen: Listener
    began: float = field(default_factory=time.monotonic)
    said_at: float = field(default_factory=time.monotonic)
    drivers: list[Driver] = field(default_factory=list)

    def update(self) -> None:
        self.answer.runs = sum(driver.ledger.runs for driver in self.drivers)
        self.answer.seconds = round(time.monotonic() - self.began, 1)

    def say(self) -> None:
        self.update()
        answer, self.said_at = self.answer, time.monotonic()
        lines = answer.lines or answer.lines_before
        self.listen(
            Notice(
                f"{lines} lines left, after {answer.runs} runs and {answer.seconds:.0f} s",
                is_progress=True,
            )
        )

    def __call__(self, event: Event) -> None:
        if isinstance(event, Notice) and not event.text.startswith("still at"):
            self.listen(event)
        elif time.monotonic() > self.said_at + MAX_SILENCE_S:
            self.say()


def _inventory_of(job: Job, listen: Listener) -> Inventory:
    if isinstance(job.environment, Environment):
        return Inventory.of(job.environment)
    with lease(
        job.environment,
        on_build=lambda spec: listen(Notice(f"installing {spec.title}", is_progress=True)),
    ) as built:
        return Inventory.of(built)


def reduce(request: ReduceRequest, listen: Listener) -> Reduction:
    """Shrink the program. The best script so far is on disk at every moment."""
    target, overrides = python_program(request.target, request.overrides)
    if target.path and request.out.exists() and request.out.samefile(target.path):
        raise UsageError("--out names the program itself.", "Name a new file.")
    before_a_search(target, overrides, listen, cuts_it_down=True)
    request = replace(request, target=target, overrides=overrides)
    good, job = (
        (None, request.bad_job(listen)) if request.good is None else request.both_jobs(listen)
    )
    start = as_one_file(job := job.patient())
    file = ResultFile(request.out, digest(start.text, job.environment.jax, request.good))
    earlier, inventory = file.earlier(fresh=request.fresh), _inventory_of(job, listen)
    progress = _Progress(answer := Reduction(start.lines, notes=start.notes), listen)
    with ExitStack() as held:
        folder = held.enter_context(scratch_folder())
        store = request.writable_store(listen) if request.results else None
        held.callback(end_idle_keepers)
        executors: list[Executor] = [
            Pool(store, request.jobs or MAX_RUNS_PER_CORE * usable_cores())
        ]
        if request.scheduler is not None:
            executors.append(held.enter_context(request.executor(store or Store(folder / "runs"))))
        here, *workers = progress.drivers = [
            Driver(
                each,
                reporting_moved_packages(progress),
                max_seconds=request.max_time,
                cores=None if request.jobs or each.is_remote else usable_cores(),
                tolerated=(CausedByProtection,),
            )
            for each in executors
        ]
        runner = CandidateRunner(here, start.job, good, folder, workers=next(iter(workers), None))
        reducer = Reducer(runner, file, earlier, inventory, answer, progress.say)
        try:
            program = runner.whole(start.text, job) if start.is_a_test else job
            found = reducer.find_bug(
                program, start.text, request.repeat, request.tolerance_or_default
            )
            reducer.reduce(*found, job.limits.timeout_s)
        except NothingToReduce as why:
            answer.notes.append(str(why))
        except OutOfBudget:
            answer.notes.append(
                f"Time ran out after {request.max_time:g} s, before the bug showed."
            )
        except KeyboardInterrupt:
            answer.interrupted = True
            answer.notes.append(f"It was interrupted. {GO_ON}")
        progress.update()
    return answer


def reduce_after_triage(
    triaged: TriageRequest, case: Case, out: Path, listen: Listener
) -> Reduction:
    """Reduce what a triage found. The good side is the given one, or the nearest good release."""
    request = ReduceRequest(
        target=triaged.target,
        overrides=triaged.overrides,
        config=triaged.config,
        jobs=triaged.jobs,
        results=triaged.results,
        repeat=triaged.repeat,
        max_time=triaged.max_time,
        tolerance=triaged.tolerance,
        good=triaged.good or next(filter(None, case.nearest_good()), None),
        bad=triaged.bad,
        version=triaged.version,
        python=triaged.python,
        out=out,
    )
    if request.good and not (triaged.good or request.bad_side):
        is_a_release = case.job and not isinstance(case.job.installation, Environment)
        request = replace(request, version=case.runs[0]["jax"] if is_a_release else None)
    return reduce(request, listen)
