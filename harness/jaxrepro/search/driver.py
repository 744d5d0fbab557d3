"""Run searches. The driver owns the budget, the reuse of stored runs, batching and cancelling."""

import math
import os
import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from jaxrepro.envs.cache import built_names
from jaxrepro.envs.spec import EnvSpec
from jaxrepro.run.executors.executor import (
    Done,
    Dropped,
    Ended,
    Event,
    Executor,
    Notice,
    NotRun,
    Task,
)
from jaxrepro.run.job import Job
from jaxrepro.run.probe import Probe
from jaxrepro.run.record import Record, own_seconds, timed_out
from jaxrepro.run.recording import scrubber_for
from jaxrepro.run.sweep.resume import from_scratch, stored_runs
from jaxrepro.search.backends import Backends
from jaxrepro.search.oracles.base import Result, WholeRun
from jaxrepro.search.patience import Patience
from jaxrepro.search.search import Search, Wanted
from jaxrepro.search.strategies.quota import Repeat, Totals
from jaxrepro.system.errors import CannotInstall, JaxreproError

INSTALL_S, FIRST_GUESS_RUN_S = 7.0, 2.0
TICK_S = 0.25
_Experiment = tuple[str, bool, bool]
# For each experiment, the searches that have it as a candidate, and where.
_Interested = dict[_Experiment, list[tuple[Search[Any], int]]]


class OutOfBudget(Exception):
    """Its text says which budget."""


def _experiment(job: Job) -> _Experiment:
    return job.key, job.alone, job.twin


def _interest_of(searches: Sequence[Search[Any]]) -> _Interested:
    interested: _Interested = defaultdict(list)
    for search in searches:
        for index, job in enumerate(search.axis):
            interested[_experiment(job)].append((search, index))
    return interested


@dataclass
class Ledger:
    """All that a driver has run and learned so far."""

    began_at: float | None = None
    runs: int = 0
    reused: int = 0  # stored runs that counted as its own
    patience: Patience = field(default_factory=Patience)
    backends: Backends = field(default_factory=Backends)
    was_advancing: bool = False  # a run, when the time ran out
    is_serial: bool = False  # what has disturbed one search of a program disturbs all
    sweep: str = field(default_factory=lambda: from_scratch([]).sweep)
    goes_on: bool = False  # from the stored runs of that sweep
    known: dict[_Experiment, list[Result]] = field(default_factory=dict)
    sent_to_plans: Counter[tuple[str, bool]] = field(default_factory=Counter)  # of those results
    searches: list[Search[Any]] = field(default_factory=list)  # those under way
    flying: dict[Task, Job] = field(default_factory=dict)  # each with the job as it was asked for
    finished: list[tuple[float, float]] = field(default_factory=list)  # seconds, and of CPU


@dataclass(frozen=True, eq=False)
class Driver:
    """Its settings never change. `replace` gives a driver with others, and the same ledger."""

    executor: Executor
    listen: Callable[[Event], None]
    max_runs: float = math.inf
    max_seconds: float = math.inf
    reuse: bool = False  # stored runs
    learns_timeout: bool = False  # only where all jobs run one program
    cores: int | None = None  # with these, it starts more runs the more they sit idle
    # A job that cannot run for one of these reasons is a result. Any other ends the work.
    tolerated: tuple[type[JaxreproError], ...] = (CannotInstall,)
    ledger: Ledger = field(default_factory=Ledger)

    def __post_init__(self) -> None:
        if self.ledger.began_at is None:
            self.ledger.began_at = self.executor.now()

    def run(
        self,
        *searches: Search[Any],
        until: Callable[[], bool] = lambda: False,
    ) -> None:
        """Run the searches until all are finished. Each also hears of the others' runs."""
        self.ledger.searches = list(searches)
        for search in searches:
            self.recall(search)
        try:
            while not until() and self._schedule(interested := _interest_of(self.ledger.searches)):
                if ended := self._wait():
                    self._take(ended, interested)
        except (OutOfBudget, KeyboardInterrupt):
            for ended in self._stop():  # a run that finished meanwhile still counts
                if isinstance(ended, Done) and ended.task in self.ledger.flying:
                    self._take(ended, _interest_of(self.ledger.searches))
            raise
        finally:
            self._stop()
            self.ledger.flying.clear()
            withdrawn = [run for search in self.ledger.searches for run in search.withdrawn]
            for results in self.ledger.known.values() if withdrawn else ():
                results[:] = [each for each in results if each not in withdrawn]

    def add(self, search: Search[Any]) -> None:
        """Begin one more search while `run` is under way. It goes before those that are as busy."""
        self.recall(search)
        self.ledger.searches.insert(0, search)

    def repeat(self, jobs: Sequence[Job], totals: Totals[Result] | int = 1) -> list[list[Result]]:
        """Run the jobs, in turns, until each has so many results. Earlier ones count."""
        wanted = totals if callable(totals) else lambda _: [totals] * len(jobs)
        timed = [index for index, job in enumerate(jobs) if job.alone]
        self.run(search := Search(jobs, WholeRun(), Repeat(wanted, [timed])))
        return search.results

    def records_of(self, job: Job) -> list[Record]:
        """Give the runs that the job has had so far, and make none."""
        known = self.ledger.known.get(_experiment(job), [])
        return [each for each in known if not isinstance(each, JaxreproError)]

    def backend_of(self, job: Job) -> str | None:
        """Give the backend that the job's program has run on, in any environment."""
        return self.ledger.backends.of(job)

    def take_as_run(self, job: Job, records: Sequence[Record]) -> None:
        """Count these runs, which were made in another way, as the job's own."""
        self.ledger.known[_experiment(job)] = list(records)

    def explain(self, job: Job, probe: Probe) -> Record:
        """Run the job once, alone, for what the probe sees. The run is not stored."""
        self.executor.submit(Task(self._limited(job), probe=probe))
        try:
            while (ended := self._wait()) is None:
                pass
        finally:
            self._stop()
        if isinstance(ended, NotRun):
            raise ended.trouble
        assert isinstance(ended, Done)
        return ended.record

    def recall(self, search: Search[Any]) -> None:
        """Start a search from all that is known of its candidates."""
        new = [job for job in search.axis if _experiment(job) not in self.ledger.known]
        # A stored timing may be from another worker, and numbers compare only within one.
        reuses = self.reuse or self.ledger.goes_on
        wanted = [job for job in new if reuses and not (self.executor.is_remote and job.alone)]
        stored = stored_runs(self.executor, wanted) if wanted else {}
        if not self.reuse:
            stored = {
                key: [run for run in runs if run.get("sweep") == self.ledger.sweep]
                for key, runs in stored.items()
            }
        elif count := sum(map(len, stored.values())):
            runs = "1 stored run" if count == 1 else f"{count} stored runs"
            self.listen(Notice(f"Using {runs} with the same inputs; --fresh ignores them."))
        for job in new:
            # Its own runs were made as they were asked for, and a timing is another experiment.
            own = (r for r in stored.get(job.key, []) if self.reuse or r["alone"] == job.alone)
            records = [self.ledger.backends.comparable(job, run) for run in own]
            self.ledger.known[_experiment(job)] = list(records)
            self.ledger.reused += len(records)
            for record in records:
                self.ledger.patience.learn(record, job.limits.timeout_s)
        search.restart([self.ledger.known[_experiment(job)] for job in search.axis])

    def costs(self, jobs: Sequence[Job]) -> list[float]:
        """The seconds that a run of each would take, its install included."""
        usual_s = statistics.median(
            [wall for wall, _ in self.ledger.finished] or [FIRST_GUESS_RUN_S]
        )
        ready = built_names() | {job.environment.name for job in self.ledger.flying.values()}

        def cost_of(job: Job) -> float:
            for run in reversed(self.ledger.known.get(_experiment(job), [])):
                if not isinstance(run, JaxreproError) and timed_out(run):
                    return min(run["wall_s"], self._limited(job).limits.timeout_s)
            is_new = isinstance(job.environment, EnvSpec) and job.environment.name not in ready
            return max(usual_s, 0.05) + INSTALL_S * (is_new and not self.executor.is_remote)

        return list(map(cost_of, jobs))

    def _width(self) -> int:
        if self.cores is None:
            return self.executor.slots
        wall_s, cpu_s = map(sum, zip((1e-9, 1e-9), *self.ledger.finished[-8:], strict=True))
        return min(round(self.cores * max(wall_s / cpu_s, 1)), self.executor.slots)

    def _limited(self, job: Job, *, to_confirm: bool = False) -> Job:
        return (
            self.ledger.patience.limited(job, to_confirm=to_confirm) if self.learns_timeout else job
        )

    def _is_overdue(self, task: Task) -> bool:
        """Whether it began before the timeout was learned, and would end sooner if run again."""
        limit_s = self._limited(task.job, to_confirm=True).limits.timeout_s
        age_s = self.executor.now() - self.executor.began_at[task]
        return limit_s < age_s < task.job.limits.timeout_s - limit_s

    def _schedule(self, interested: _Interested) -> bool:
        """Cancel what is not needed, and fill the free slots. Returns whether anything runs."""
        pending: dict[Search[Any], list[int]] = {search: [] for search in self.ledger.searches}
        for task, job in self.ledger.flying.items():
            hearers = interested[_experiment(job)]
            for search, index in hearers:
                pending[search].append(index)
            is_needless = not task.solo and all(s.can_do_without(i) for s, i in hearers)
            if is_needless or self._is_overdue(task):
                self.executor.cancel(task)
        while len(self.ledger.flying) < self._width() and not any(
            task.solo for task in self.ledger.flying
        ):
            if (choice := self._next(pending)) is None:
                break
            if (room := self.max_runs - self.ledger.runs - len(self.ledger.flying)) < 1:
                if self.ledger.flying:
                    break
                raise OutOfBudget(f"the budget of {self.max_runs} runs is used up")
            self._check_the_time()
            jobs, wanted = choice
            sitting = os.urandom(6).hex() if jobs[1:] else None
            for job in jobs[: int(min(room, len(jobs)))]:
                self._submit(job, wanted, sitting)
                for search, index in interested[_experiment(job)]:
                    pending[search].append(index)
        return bool(self.ledger.flying)

    def _submit(self, job: Job, wanted: Wanted, sitting: str | None) -> None:
        is_alone = wanted.alone or job.alone
        waits_long = is_alone or wanted.waits_long
        limited = self._limited(job, to_confirm=waits_long)
        is_solo = is_alone or self.executor.slots == 1
        is_hasty = limited.limits != job.limits and not waits_long
        task = Task(limited, self.ledger.sweep, is_solo, sitting=sitting, is_hasty=is_hasty)
        self.executor.submit(task)
        self.ledger.flying[task] = job

    def _next(self, pending: dict[Search[Any], list[int]]) -> tuple[list[Job], Wanted] | None:
        """Choose a run from the search with the fewest in flight. What must run alone goes last."""
        lonely = None
        for search in sorted(self.ledger.searches, key=lambda each: len(pending[each])):
            self.ledger.is_serial |= self.learns_timeout and any(
                each.was_disturbed for each in pending
            )
            if self.ledger.is_serial:
                search.go_serial()
            if wanted := search.ask(pending[search]):
                if not (wanted.alone or search.axis[wanted.candidate].alone):
                    if self.learns_timeout:  # in turns, or one's long runs would all come last
                        self.ledger.searches.sort(key=lambda each: each is search)
                    return [search.axis[wanted.candidate]], wanted
                sitting = search.strategy.sitting_of(wanted.candidate)
                lonely = lonely or ([search.axis[each] for each in sitting], wanted)
        return None if self.ledger.flying else lonely

    def _check_the_time(self) -> None:
        if self.executor.now() - (self.ledger.began_at or 0) > self.max_seconds:
            raise OutOfBudget(f"the budget of {self.max_seconds:g} s is used up")

    def _wait(self) -> Ended | None:
        self._check_the_time()
        event = self.executor.next_event(TICK_S)
        if event and not isinstance(event, Ended):
            self.listen(event)
        return event if isinstance(event, Ended) else None

    def _take(self, ended: Ended, interested: _Interested) -> None:
        job = self.ledger.flying.pop(ended.task)
        if isinstance(ended, Done):
            result: Result = (record := self.ledger.backends.comparable(job, ended.record))
            self.ledger.runs += 1
            self.ledger.finished.append((own_seconds(record), record["cpu_s"]))
            self.ledger.patience.learn(record, job.limits.timeout_s)
        elif isinstance(ended, NotRun):
            if not isinstance(trouble := ended.trouble, self.tolerated):
                raise trouble
            result = type(trouble)(scrubber_for(job).text(trouble.cause), trouble.next_step)
        else:
            return
        self.ledger.known.setdefault(_experiment(job), []).append(result)
        for search, index in interested[_experiment(job)]:
            search.tell(index, result)
        self.listen(ended)

    def _stop(self) -> list[Ended]:
        endings = self.executor.cancel_all()
        self.ledger.was_advancing |= any(
            isinstance(e, Dropped) and e.was_advancing for e in endings
        )
        return endings
