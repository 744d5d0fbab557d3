"""Run a list of jobs that is known beforehand: `jaxrepro run`, `jaxrepro time` and asv."""

import time
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field, replace

from jaxrepro.programs.facts import Config
from jaxrepro.programs.targets import Target, load_corpus, load_timings
from jaxrepro.run.executors.executor import Done, Ended, Executor, NotRun, Task
from jaxrepro.run.job import Job
from jaxrepro.run.requests.consent import before_a_run
from jaxrepro.run.requests.installations import chosen_installations
from jaxrepro.run.requests.moved_packages import reporting_moved_packages
from jaxrepro.run.requests.request import Listener, Request, saying_to
from jaxrepro.run.requests.starting_point import carrying, release_named_by
from jaxrepro.run.sweep.plan import founding_first, plan_jobs, select_configs, shard_of
from jaxrepro.run.sweep.resume import Remainder, from_scratch, remainder
from jaxrepro.system.errors import Trouble, UsageError


@dataclass(frozen=True, kw_only=True)
class SweepRequest(Request):
    targets: list[Target]  # with none, the corpus or the timings
    alone: bool = False
    spec: str | None = None
    python: str | None = None
    jaxlib: str | None = None
    source: str | None = None
    configs: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    include: tuple[str, ...] = ()
    repeat: int = 1
    shard: str | None = None
    resume: bool = False


@dataclass
class Sweep:
    runs: list[Done] = field(default_factory=list)  # by target and configuration, then by release
    not_run: list[NotRun] = field(default_factory=list)
    left_out: list[tuple[Target, Config]] = field(default_factory=list)
    seconds: float = 0.0
    interrupted: bool = False


def run_plan(executor: Executor, plan: Remainder, listen: Listener) -> Sweep:
    began, answer = time.monotonic(), Sweep([Done(Task(job), record) for job, record in plan.done])
    try:
        with closing(executor.run(plan.to_run, plan.sweep)) as events:
            for event in events:
                if isinstance(event, Done):
                    answer.runs.append(event)
                elif isinstance(event, NotRun):
                    answer.not_run.append(event)
                listen(event)
    except KeyboardInterrupt:
        answer.interrupted, left = True, Counter(map(id, plan.to_run))
        ended: list[Ended] = [*answer.runs[len(plan.done) :], *answer.not_run]
        left.subtract(id(event.job) for event in ended)
        for job in {id(job): job for job in plan.to_run}.values():
            answer.not_run += [NotRun(Task(job), Trouble("It was interrupted."))] * left[id(job)]
    answer.seconds = time.monotonic() - began
    return answer


def _planned(
    request: SweepRequest, chosen: list[tuple[Target, Config]], listen: Listener
) -> list[Job]:
    spec = request.spec
    if (spec, request.python, request.source) == (None, None, None):
        named = [release_named_by(target) or "latest" for target in request.targets]
        spec = ",".join(named) if set(named) - {"latest"} else None
    installations = chosen_installations(
        spec, request.python, request.overrides, request.jaxlib, request.source
    )
    overrides = replace(request.overrides, tests=replace(request.overrides.tests, goes_on=True))
    own = {
        id(target): carrying(target, overrides, saying_to(listen))
        for target in request.targets
        if request.python is None
    }
    planned = plan_jobs(chosen, installations, overrides, request.repeat, alone=request.alone)
    carried = {
        id(job): replace(job, overrides=own.get(id(job.target), job.overrides)) for job in planned
    }
    return [carried[id(job)] for job in planned]


def sweep(
    request: SweepRequest,
    listen: Listener,
    on_plan: Callable[[Remainder], None] = lambda plan: None,
) -> Sweep:
    if request.overrides.args and not request.targets:
        raise UsageError("There are arguments after `--`, but no script.", "Name it before `--`.")
    if request.repeat < 1:
        raise UsageError("--repeat must be at least 1.", "Leave it out for the default.")
    selection = select_configs(
        request.targets or (load_timings() if request.alone else load_corpus()),
        request.configs,
        request.tags,
        request.include,
        named_by_user=bool(request.targets),
    )
    before_a_run(request.targets, request.overrides, listen)
    planned = _planned(request, selection.chosen, listen)
    rows = {(id(t), config.name): index for index, (t, config) in enumerate(selection.chosen)}
    order = {
        id(job): (rows[id(job.target), job.stated.name], index) for index, job in enumerate(planned)
    }
    planned = planned if request.shard is None else shard_of(planned, request.shard)
    planned = planned if request.targets else founding_first(planned)
    with request.executor(request.writable_store(listen)) as executor:
        on_plan(plan := remainder(executor, planned) if request.resume else from_scratch(planned))
        answer = run_plan(executor, plan, reporting_moved_packages(listen))
    answer.runs.sort(key=lambda run: order[id(run.job)])
    answer.left_out = selection.left_out
    return answer
