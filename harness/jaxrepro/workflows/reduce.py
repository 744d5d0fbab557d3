"""Turn a failing program into one short script."""

import tempfile
import time
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path

from jaxrepro.environments.cache import lease
from jaxrepro.environments.environment import Environment
from jaxrepro.environments.inventory import Inventory
from jaxrepro.errors import UsageError
from jaxrepro.hashing import digest
from jaxrepro.machine import usable_cores
from jaxrepro.processes.warm import end_idle_keepers
from jaxrepro.reduce.candidate_runner import CandidateRunner
from jaxrepro.reduce.reducer import GO_ON, Reducer, Reduction
from jaxrepro.reduce.result_file import ResultFile
from jaxrepro.reduce.start import as_one_file, python_program
from jaxrepro.reduce.symptom import NothingToReduce
from jaxrepro.runner.job import Installation, Job
from jaxrepro.search.driver import Driver, OutOfBudget
from jaxrepro.store.files import Store
from jaxrepro.sweep.executor import MAX_SILENCE_S, Event, Executor, Notice
from jaxrepro.sweep.pool import Pool
from jaxrepro.triage.case import Case
from jaxrepro.workflows.ends import names_a_release
from jaxrepro.workflows.moved import reporting_moved_packages
from jaxrepro.workflows.one_target import MAX_RUNS_PER_CORE, OneTargetRequest
from jaxrepro.workflows.request import Listener
from jaxrepro.workflows.triage import TriageRequest

DEFAULT_MAX_TIME_S = 1800


@dataclass(frozen=True, kw_only=True)
class ReduceRequest(OneTargetRequest):
    out: Path
    version: str | None = None
    python: str | None = None
    repeat: int | None = None
    max_time: float = DEFAULT_MAX_TIME_S
    fresh: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if sum(each is not None for each in (self.version, self.python, self.bad)) > 1:
            raise UsageError("--jax, --python and --bad each say where it fails.", "Give one.")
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
        self.answer.runs = sum(driver.runs for driver in self.drivers)
        self.answer.seconds = round(time.monotonic() - self.began, 1)

    def say(self) -> None:
        self.update()
        answer, self.said_at = self.answer, time.monotonic()
        lines = answer.lines or answer.lines_before
        self.listen(
            Notice(f"{lines} lines left, after {answer.runs} runs and {answer.seconds:.0f} s")
        )

    def __call__(self, event: Event) -> None:
        if isinstance(event, Notice) and not event.text.startswith("still at"):
            self.listen(event)
        elif time.monotonic() > self.said_at + MAX_SILENCE_S:
            self.say()


def _job_and_good_side(request: ReduceRequest, listen: Listener) -> tuple[Job, Installation | None]:
    if request.good is not None:
        bad = request.bad or request.version or request.python
        ends = replace(request, bad=bad, version=None, python=None).open_ends(listen)
        return Job(request.target, ends.bad, request.chosen_config, ends.overrides), ends.good
    if request.bad and not names_a_release(request.bad):
        raise UsageError(
            "--bad needs --good, unless it is a release.", "Use --python for one environment."
        )
    return request.job_in(request.version or request.bad, request.python, listen), None


def _inventory_of(job: Job, listen: Listener) -> Inventory:
    if isinstance(job.environment, Environment):
        return Inventory.of(job.environment)
    with lease(
        job.environment, on_build=lambda spec: listen(Notice(f"installing {spec.title}"))
    ) as built:
        return Inventory.of(built)


def reduce(request: ReduceRequest, listen: Listener) -> Reduction:
    """Out of time or interrupted, the best script so far is on disk."""
    target, overrides = python_program(request.target, request.overrides)
    if target.path and request.out.exists() and request.out.samefile(target.path):
        raise UsageError("--out names the program itself.", "Name a new file.")
    job, good = _job_and_good_side(replace(request, target=target, overrides=overrides), listen)
    start = as_one_file(job := job.patient())
    file = ResultFile(request.out, digest(start.text, job.environment.jax, request.good))
    earlier, inventory = file.earlier(fresh=request.fresh), _inventory_of(job, listen)
    progress = _Progress(answer := Reduction(start.lines, notes=start.notes), listen)
    with ExitStack() as held:
        folder = Path(held.enter_context(tempfile.TemporaryDirectory(prefix="jaxrepro-")))
        store = request.writable_store(listen) if request.results else None
        held.callback(end_idle_keepers)
        executors: list[Executor] = [
            Pool(store, request.jobs or MAX_RUNS_PER_CORE * usable_cores())
        ]
        if request.scheduler is not None:
            executors.append(held.enter_context(request.executor(store or Store(folder / "runs"))))
        here, *workers = progress.drivers = [
            Driver(
                each, reporting_moved_packages(progress), max_seconds=request.max_time, tolerated=()
            )
            for each in executors
        ]
        here.cores = None if request.jobs else usable_cores()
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
    """The good side is the one that was given, or else the nearest good release."""
    request = ReduceRequest(
        target=triaged.target,
        overrides=triaged.overrides,
        config=triaged.config,
        jobs=triaged.jobs,
        tolerance=triaged.tolerance,
        good=triaged.good or next(filter(None, case.nearest_good()), None),
        bad=triaged.bad,
        version=triaged.version,
        python=triaged.python,
        out=out,
    )
    if request.good and not (triaged.good or request.version or request.python):
        is_a_release = case.job and not isinstance(case.job.installation, Environment)
        request = replace(request, version=case.runs[0]["jax"] if is_a_release else None)
    answer = reduce(request, listen)
    if answer.script and answer.rate:
        case.reduced = answer.script.read_text(encoding="utf-8")
    return answer
