"""Run searches. The driver owns the budget, the reuse of stored runs, batching and cancelling."""

import math
import os
import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from jaxrepro.environments.cache import built_names
from jaxrepro.environments.spec import EnvSpec
from jaxrepro.errors import CannotInstall, JaxreproError
from jaxrepro.runner.job import Job
from jaxrepro.runner.probe import Probe
from jaxrepro.runner.record import Record, own_seconds, timed_out
from jaxrepro.runner.recording import scrubber_for
from jaxrepro.search.oracles.base import Result, WholeRun
from jaxrepro.search.patience import Patience, Wait
from jaxrepro.search.search import Search, Wanted
from jaxrepro.search.strategies.quota import Repeat, Totals
from jaxrepro.sweep.executor import Done, Dropped, Ended, Event, Executor, NotRun, Task
from jaxrepro.sweep.resume import from_scratch, stored_runs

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
class Driver:
    executor: Executor
    listen: Callable[[Event], None]
    max_runs: float = math.inf
    max_seconds: float = math.inf
    reuse: bool = False  # stored runs
    learns_timeout: bool = False  # only where all jobs run one program
    cores: int | None = None  # with these, it starts more runs the more they sit idle
    # A job that cannot run for one of these reasons is a result. Any other ends the work.
    tolerated: tuple[type[JaxreproError], ...] = (CannotInstall,)
    patience: Patience = field(default_factory=Patience)
    runs: int = 0
    reused: int = 0
    was_advancing: bool = False  # a run, when the time ran out
    _is_serial: bool = False  # what has disturbed one search of a program disturbs all
    _began: float = field(default_factory=time.monotonic)
    _sweep: str = field(default_factory=lambda: from_scratch([]).sweep)
    _known: dict[_Experiment, list[Result]] = field(default_factory=dict)
    _searches: list[Search[Any]] = field(default_factory=list)  # those under way
    _flying: dict[Task, Job] = field(default_factory=dict)  # each with the job as it was asked for
    _finished: list[tuple[float, float]] = field(default_factory=list)  # seconds, and of CPU

    def run(self, *searches: Search[Any], on_result: Callable[[], None] | None = None) -> None:
        """Until all are finished. Each also hears of the runs that the others ask for."""
        self._searches = list(searches)
        for search in searches:
            self.recall(search)
        try:
            while self._schedule(interested := _interest_of(self._searches)):
                if ended := self._wait():
                    self._take(ended, interested)
                    if on_result:
                        on_result()
        except (OutOfBudget, KeyboardInterrupt):
            for ended in self._stop():  # a run that finished meanwhile still counts
                if isinstance(ended, Done) and ended.task in self._flying:
                    self._take(ended, _interest_of(self._searches))
            raise
        finally:
            self._stop()
            self._flying.clear()
            withdrawn = [run for search in self._searches for run in search.withdrawn]
            for results in self._known.values() if withdrawn else ():
                results[:] = [each for each in results if each not in withdrawn]

    def run_beside(self, job: Job) -> None:
        """Add one run to the searches under way, for a later search to find."""
        self.recall(search := Search([job], WholeRun(), Repeat[Result](lambda _: [1])))
        self._searches.append(search)

    def repeat(self, jobs: Sequence[Job], totals: Totals[Result] | int = 1) -> list[list[Result]]:
        """Run the jobs, in turns, until each has so many results. Earlier ones count."""
        wanted = totals if callable(totals) else lambda _: [totals] * len(jobs)
        timed = [index for index, job in enumerate(jobs) if job.alone]
        self.run(search := Search(jobs, WholeRun(), Repeat(wanted, [timed])))
        return search.results

    def take_as_run(self, job: Job, records: Sequence[Record]) -> None:
        self._known[_experiment(job)] = list(records)

    def explain(self, job: Job, probe: Probe) -> Record:
        """One run alone, for what the probe sees. It is not stored."""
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
        new = [job for job in search.axis if _experiment(job) not in self._known]
        store, remote = self.executor.store, self.executor.is_remote
        # A stored timing may be from another worker, and numbers compare only within one.
        wanted = [job for job in new if self.reuse and not (remote and job.alone)]
        stored = stored_runs(store, wanted, any_machine=remote) if store and wanted else {}
        for job in new:
            self._known[_experiment(job)] = list(records := stored.get(job.key, []))
            self.reused += len(records)
            for record in records:
                self.patience.learn(record, job.limits.timeout_s)
        search.restart([self._known[_experiment(job)] for job in search.axis])

    def costs(self, jobs: Sequence[Job]) -> list[float]:
        """The seconds that a run of each would take, its install included."""
        usual_s = statistics.median([wall for wall, _ in self._finished] or [FIRST_GUESS_RUN_S])
        ready = built_names() | {job.environment.name for job in self._flying.values()}

        def cost_of(job: Job) -> float:
            for run in reversed(self._known.get(_experiment(job), [])):
                if not isinstance(run, JaxreproError) and timed_out(run):
                    return min(run["wall_s"], self._limited(job).limits.timeout_s)
            is_new = isinstance(job.environment, EnvSpec) and job.environment.name not in ready
            return max(usual_s, 0.05) + INSTALL_S * (is_new and not self.executor.is_remote)

        return list(map(cost_of, jobs))

    def _width(self) -> int:
        if self.cores is None:
            return self.executor.slots
        wall_s, cpu_s = map(sum, zip((1e-9, 1e-9), *self._finished[-8:], strict=True))
        return min(round(self.cores * max(wall_s / cpu_s, 1)), self.executor.slots)

    def _limited(self, job: Job, wait: Wait = Wait.USUAL) -> Job:
        return self.patience.limited(job, wait) if self.learns_timeout else job

    def _is_overdue(self, task: Task) -> bool:
        """Whether it began before the timeout was learned, and would end sooner if run again."""
        limit_s = self._limited(task.job, Wait.LONG).limits.timeout_s
        age_s = time.monotonic() - self.executor.began_at[task]
        return limit_s < age_s < task.job.limits.timeout_s - limit_s

    def _schedule(self, interested: _Interested) -> bool:
        """Cancel what is not needed, and fill the free slots. Returns whether anything runs."""
        pending: dict[Search[Any], list[int]] = {search: [] for search in self._searches}
        for task, job in self._flying.items():
            hearers = interested[_experiment(job)]
            for search, index in hearers:
                pending[search].append(index)
            is_needless = not task.solo and all(s.can_do_without(i) for s, i in hearers)
            if is_needless or self._is_overdue(task):
                self.executor.cancel(task)
        while len(self._flying) < self._width() and not any(task.solo for task in self._flying):
            if (choice := self._next(pending)) is None:
                break
            if (room := self.max_runs - self.runs - len(self._flying)) < 1:
                if self._flying:
                    break
                raise OutOfBudget(f"the budget of {self.max_runs} runs is used up")
            jobs, wanted = choice
            sitting = os.urandom(6).hex() if jobs[1:] else None
            for job in jobs[: int(min(room, len(jobs)))]:
                self._submit(job, wanted, sitting)
                for search, index in interested[_experiment(job)]:
                    pending[search].append(index)
        return bool(self._flying)

    def _submit(self, job: Job, wanted: Wanted, sitting: str | None) -> None:
        is_alone = wanted.alone or job.alone
        limited = self._limited(job, wait := Wait.LONG if is_alone else wanted.wait)
        is_solo = is_alone or self.executor.slots == 1
        is_hasty = limited.limits != job.limits and wait is not Wait.LONG
        task = Task(limited, self._sweep, is_solo, sitting=sitting, is_hasty=is_hasty)
        self.executor.submit(task)
        self._flying[task] = job

    def _next(self, pending: dict[Search[Any], list[int]]) -> tuple[list[Job], Wanted] | None:
        """From the search with the fewest runs in flight. What must run alone goes last."""
        lonely = None
        for search in sorted(self._searches, key=lambda each: len(pending[each])):
            self._is_serial |= self.learns_timeout and any(each.was_disturbed for each in pending)
            if self._is_serial:
                search.go_serial()
            if wanted := search.ask(pending[search]):
                if not (wanted.alone or search.axis[wanted.candidate].alone):
                    if self.learns_timeout:  # in turns, or one's long runs would all come last
                        self._searches.sort(key=lambda each: each is search)
                    return [search.axis[wanted.candidate]], wanted
                sitting = search.strategy.sitting_of(wanted.candidate)
                lonely = lonely or ([search.axis[each] for each in sitting], wanted)
        return None if self._flying else lonely

    def _wait(self) -> Ended | None:
        if time.monotonic() > self._began + self.max_seconds:
            raise OutOfBudget(f"the budget of {self.max_seconds:g} s is used up")
        event = self.executor.next_event(TICK_S)
        if event and not isinstance(event, Ended):
            self.listen(event)
        return event if isinstance(event, Ended) else None

    def _take(self, ended: Ended, interested: _Interested) -> None:
        job = self._flying.pop(ended.task)
        if isinstance(ended, Done):
            result: Result = (record := ended.record)
            self.runs += 1
            self._finished.append((own_seconds(record), record["cpu_s"]))
            self.patience.learn(record, job.limits.timeout_s)
        elif isinstance(ended, NotRun):
            if not isinstance(trouble := ended.trouble, self.tolerated):
                raise trouble
            result = type(trouble)(scrubber_for(job).text(trouble.cause), trouble.next_step)
        else:
            return
        self._known.setdefault(_experiment(job), []).append(result)
        for search, index in interested[_experiment(job)]:
            search.tell(index, result)
        self.listen(ended)

    def _stop(self) -> list[Ended]:
        endings = self.executor.cancel_all()
        self.was_advancing |= any(isinstance(e, Dropped) and e.was_advancing for e in endings)
        return endings
