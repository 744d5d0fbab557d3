"""What got worse in a new release: run it beside the release before, now."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from packaging.version import Version

from jaxrepro.diagnose.differences.costs import LEAST_RATIO
from jaxrepro.diagnose.triage.case import Case
from jaxrepro.diagnose.triage.request import TriageRequest
from jaxrepro.diagnose.triage.steps import triage
from jaxrepro.envs.releases.refresh import refreshed
from jaxrepro.envs.releases.spec import select
from jaxrepro.envs.releases.table import Build, load_table, save_table, writable_table
from jaxrepro.programs.targets import Target, load_corpus, load_timings
from jaxrepro.run.executors.executor import Notice
from jaxrepro.run.job import Job
from jaxrepro.run.requests.request import Listener, Request
from jaxrepro.run.store.files import history_store
from jaxrepro.run.sweep.plan import TIMING_SAMPLES, plan_jobs, select_configs
from jaxrepro.search.driver import Driver
from jaxrepro.search.oracles.base import Result, WholeRun
from jaxrepro.search.search import Search
from jaxrepro.search.strategies.quota import Repeat
from jaxrepro.system.errors import CannotRun, JaxreproError, UsageError
from jaxrepro.system.machine import this_machine
from jaxrepro.system.processes.scratch import scratch_folder
from jaxrepro.track.history.compare import BugChange, Comparison, TimingChange, compare
from jaxrepro.track.history.load import load_matrix
from jaxrepro.track.history.matrix import Matrix
from jaxrepro.track.in_turns import DEFAULT_MAX_TIME_S, measure_in_turns

EXPLAINING_S = 900  # for all the triages of one release
ALARMING_RATIO = 1.1  # smaller moves are listed, but nearly every release has some


@dataclass(frozen=True, kw_only=True)
class WatchRequest(Request):
    targets: list[Target]  # with none, the corpus and the timings
    spec: str | None = None
    refresh: bool = True
    explains: bool = True


@dataclass
class Watch:
    newest: str
    comparisons: list[tuple[str, str, Comparison]] = field(default_factory=list)  # old, new
    troubles: list[JaxreproError] = field(default_factory=list)
    # The triage of each script and configuration that got worse, by those and the new release.
    cases: dict[tuple[str, str, str], Case] = field(default_factory=dict)

    @property
    def worse(self) -> int:
        return sum(
            len(worse_bugs(each)) + len(worse_timings(each)) for *_, each in self.comparisons
        )


def unseen_releases(history: Matrix, releases: Sequence[Build]) -> list[Build]:
    """List the releases on which most of the corpus has not run; with no history, the newest."""
    rows = [row for row in history.rows if row.target and not row.variant]
    counts = {r.version: sum(r.version in row.cells for row in rows) for r in releases}
    most = max(counts.values())
    seen = [release for release in releases if counts[release.version] > most / 2]
    if not seen:
        return [releases[-1]]
    # A patch of an older series is new too, if it came out after what was seen last.
    last_day, newest = max(release.uploaded for release in seen), Version(seen[-1].version)
    return [
        release
        for release in releases[1:]
        if release not in seen
        and (release.uploaded > last_day or Version(release.version) > newest)
    ]


def worse_bugs(result: Comparison) -> list[BugChange]:
    return [bug for bug in result.bugs if bug.change in ("comes", "differs")]


def worse_timings(result: Comparison) -> list[TimingChange]:
    return [timing for timing in result.timings if timing.ratio >= ALARMING_RATIO]


def _compare_outcomes(
    driver: Driver, targets: list[Target], jobs: list[Job], old: str, new: str
) -> Comparison:
    """Stored runs do not count, being from another day. Whatever looks worse is run again."""
    totals = [1] * len(jobs)
    search = Search(jobs, WholeRun(), Repeat[Result](lambda _: totals))

    def run_and_compare() -> Comparison:
        driver.run(search)
        return compare(Matrix(targets).extend(search.records()), old, new, this_machine()["id"])

    names = {(bug.row.repro, bug.row.config_name) for bug in worse_bugs(run_and_compare())}
    for index, job in enumerate(jobs):
        totals[index] += TIMING_SAMPLES * ((job.target.name, job.stated.name) in names)
    result = run_and_compare()
    result.troubles += search.troubles
    return result


def _triages(
    result: Comparison, old: str, new: str, listen: Listener
) -> Iterator[tuple[tuple[str, str, str], Case]]:
    """Triage what got worse, failures first, in equal shares of the time that is left."""
    slower = [each for each in worse_timings(result) if each.ratio >= LEAST_RATIO]
    changed = [each.row for each in worse_bugs(result)] + [each.row for each in slower]
    rows = {(row.repro, row.config_name, new): row.target for row in changed if row.target}
    deadline = time.monotonic() + EXPLAINING_S
    for done, (key, target) in enumerate(rows.items()):
        share_s = max((deadline - time.monotonic()) / (len(rows) - done), 1)
        with scratch_folder() as store:  # these runs explain the history, and are no part of it
            request = TriageRequest(
                target=target,
                config=key[1],
                good=old,
                bad=new,
                releases=f"{old},{new}",
                max_time=round(share_s),
                results=store,
            )
            try:
                case = triage(request, listen)
            except JaxreproError as trouble:
                listen(Notice(f"{key[0]} could not be triaged. {trouble}"))
                continue
        if case.interrupted:
            raise KeyboardInterrupt
        yield key, case


def watch(request: WatchRequest, listen: Listener) -> Watch:
    table, store = load_table(), request.writable_store(listen)
    if request.refresh and (newer := refreshed(table, lambda text: listen(Notice(text)))) != table:
        save_table(table := newer, writable_table())
    releases, answer = table.releases, Watch(table.releases[-1].version)
    if request.spec is None:
        unseen = unseen_releases(load_matrix(history_store(request.results)), releases)
    else:
        unseen = select(table, request.spec)
        # Those that the table lacks, up to the newest that is named, may come before one of them.
        releases = select(table, f"all,..{unseen[-1].version},{request.spec}")
    if releases[0] in unseen:
        raise UsageError(
            f"No release comes before {releases[0].version}.", "Give --jax a later one."
        )
    targets = [t for t in request.targets or (*load_corpus(), *load_timings()) if t.facts.uses_jax]
    chosen = select_configs(targets, named_by_user=bool(request.targets)).chosen
    timings = [pair for pair in chosen if pair[0].origin == "timing"]
    with request.executor(store) as executor:
        for release in unseen:
            driver = Driver(executor, listen, tolerated=(CannotRun,))
            ends = releases[releases.index(release) - 1], release
            (old, new), jobs = (end.version for end in ends), []
            for target, config in (pair for pair in chosen if pair not in timings):
                wanted = {old, new, *(cost.control for cost in config.costs)}
                builds = [each for each in releases if each.version in wanted]
                jobs += plan_jobs([(target, config)], builds, request.overrides)
            outcomes = _compare_outcomes(driver, targets, jobs, old, new)
            result = measure_in_turns(
                driver, timings, ends, lambda _: request.overrides, DEFAULT_MAX_TIME_S
            )
            result.bugs += outcomes.bugs
            result.one_sided += outcomes.one_sided
            result.outcomes_compared += outcomes.outcomes_compared
            answer.troubles += outcomes.troubles + result.troubles
            answer.comparisons.append((old, new, result))
    for old, new, result in answer.comparisons if request.explains else ():
        answer.cases.update(_triages(result, old, new, listen))
    return answer
