"""What got worse in a new release: run it beside the release before, now."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from packaging.version import Version

from jaxrepro.diagnose.stops import STOPS
from jaxrepro.diagnose.suites.explain import explain
from jaxrepro.diagnose.suites.request import library_suites, saying_each_thing_once
from jaxrepro.diagnose.suites.suite import Suite, Tally
from jaxrepro.diagnose.triage.case import Case
from jaxrepro.envs.libraries.library import ALL, Library, chosen_libraries
from jaxrepro.envs.releases.refresh import refreshed
from jaxrepro.envs.releases.spec import select
from jaxrepro.envs.releases.table import Build, load_table, save_table, writable_table
from jaxrepro.envs.releases.wheels import table_of_builds
from jaxrepro.programs.targets import Target, load_corpus, load_timings
from jaxrepro.run.executors.executor import Executor
from jaxrepro.run.job import Overrides
from jaxrepro.run.privacy.scrub import Scrubber
from jaxrepro.run.requests.consent import NeedsConsent, before_a_search
from jaxrepro.run.requests.request import Listener, Request, saying_to
from jaxrepro.run.store.files import Store, history_store
from jaxrepro.run.sweep.plan import select_configs
from jaxrepro.search.driver import Driver, Ledger, OutOfBudget
from jaxrepro.system.errors import CannotInstall, CannotRun, UsageError
from jaxrepro.system.machine import this_machine
from jaxrepro.track.comparison_words import comparison_objects, doubts_of
from jaxrepro.track.history.load import load_matrix
from jaxrepro.track.history.matrix import Matrix
from jaxrepro.track.in_turns import DEFAULT_MAX_TIME_S as TIMING_S
from jaxrepro.track.in_turns import measure_in_turns
from jaxrepro.track.release_day.report import (
    CORPUS,
    WORKLOADS,
    Part,
    Report,
    load_reports,
    save_report,
)
from jaxrepro.track.release_day.scripts import Chosen, compare_outcomes, script_causes
from jaxrepro.track.release_day.triages import triages

DEFAULT_MAX_TIME_S = 5400
EXPLAINING = "explaining"  # a store for the runs that explain the history, and are no part of it


@dataclass(frozen=True, kw_only=True)
class WatchRequest(Request):
    targets: list[Target]  # with none of these and no libraries, everything
    libraries: tuple[str, ...] = ()
    spec: str | None = None
    source: str | None = None
    refresh: bool = True
    explains: bool = True
    max_time: float = DEFAULT_MAX_TIME_S


@dataclass
class Watch:
    newest: str
    reports: list[Report] = field(default_factory=list)
    # The triage of each script and configuration that got worse, by those and the new release.
    cases: dict[tuple[str, str, str], Case] = field(default_factory=dict)
    stopped_by: BaseException | None = None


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


def _new_builds(
    request: WatchRequest, reports: dict[str, Report], listen: Listener
) -> tuple[list[Build], list[Build]]:
    """Give the builds to look at, and the releases that may come before them."""
    table = load_table()
    if request.refresh and (newer := refreshed(table, saying_to(listen))) != table:
        save_table(table := newer, writable_table())
    if request.source is not None:
        builds = select(table_of_builds(request.source, table), request.spec or "latest")
        return builds, table.releases
    if request.spec is None:
        unseen = unseen_releases(load_matrix(history_store(request.results)), table.releases)
        begun = {new for new, report in reports.items() if not report.shareable().is_finished}
        return [r for r in table.releases if r in unseen or r.version in begun], table.releases
    unseen = select(table, request.spec)
    # Those that the table lacks, up to the newest that is named, may come before one of them.
    return unseen, select(table, f"all,..{unseen[-1].version},{request.spec}")


def _release_before(build: Build, releases: Sequence[Build]) -> Build:
    if not (older := [each for each in releases if Version(each.version) < Version(build.label)]):
        raise UsageError(f"No release comes before {build.label}.", "Give --jax a later one.")
    return older[-1]


def _scripts_by_part(request: WatchRequest) -> dict[str, Chosen]:
    if request.libraries and not request.targets:
        return {}
    targets = [t for t in request.targets or (*load_corpus(), *load_timings()) if t.facts.uses_jax]
    chosen, parts = select_configs(targets, named_by_user=bool(request.targets)).chosen, {}
    for name, are_timings in ((CORPUS, False), (WORKLOADS, True)):
        if some := [pair for pair in chosen if (pair[0].origin == "timing") == are_timings]:
            named = ", ".join(dict.fromkeys(target.name for target, _ in some))
            parts[named if request.targets else name] = some
    return dict(parts)


def _libraries_by_part(request: WatchRequest) -> dict[str, tuple[Library, str | None]]:
    texts = request.libraries or (() if request.targets else (ALL,))
    chosen = (each for text in texts for each in chosen_libraries(text))
    return {(it.file or it.name) + (f"=={v}" if v else ""): (it, v) for it, v in chosen}


@dataclass
class _Day:
    """The work on one release. Each step fills in parts of its report."""

    request: WatchRequest
    listen: Listener
    store: Store
    ends: tuple[Build, Build]
    report: Report
    deadline: float

    def _driver(self, executor: Executor, part: Part | None = None) -> Driver:
        """It goes on from the runs of the part. With none, every stored run counts."""
        return Driver(
            executor,
            self.listen,
            max_seconds=self.deadline - time.monotonic(),
            reuse=part is None,
            tolerated=(CannotRun if part else CannotInstall,),
            ledger=Ledger(sweep=part.sweep, goes_on=True) if part else Ledger(),
        )

    def _check_the_time(self) -> None:
        if time.monotonic() > self.deadline:
            raise OutOfBudget

    def run_suites(self, libraries: dict[str, tuple[Library, str | None]]) -> None:
        found: dict[str, Suite | Tally] = {}
        try:
            each = library_suites(list(libraries.values()), self.ends, Overrides(), self.listen)
            for name, suite in zip(libraries, each, strict=True):
                found[name] = suite
                self._check_the_time()
            if suites := [suite for suite in found.values() if isinstance(suite, Suite)]:
                before_a_search(suites[0].axis[0].target, Overrides(), lambda _: None)
                with self.request.executor(self.store) as executor:
                    explain(self._driver(executor), suites)
        except NeedsConsent:  # nobody is there to ask, and our own scripts can still run
            why = (
                "This machine cannot keep a library's tests from your files; see `jaxrepro doctor`."
            )
            found = {name: Tally(name, undone=[why], has_trouble=True) for name in libraries}
        finally:
            for name, suite in found.items():
                part = self.report.parts[name]
                part.tally = suite.tally() if isinstance(suite, Suite) else suite
                part.causes = list(suite.causes()) if isinstance(suite, Suite) else []
                part.is_finished = isinstance(suite, Tally) or suite.is_finished

    def run_scripts(self, part: Part, chosen: Chosen, releases: Sequence[Build]) -> None:
        with self.request.executor(self.store) as executor:
            measuring = self._driver(executor, part)
            if chosen[0][0].origin == "timing":
                result = measure_in_turns(
                    measuring, chosen, self.ends, lambda _: Overrides(), TIMING_S
                )
            else:
                result = compare_outcomes(measuring, chosen, self.ends, releases)
        troubles = dict.fromkeys(Scrubber().text(each.cause) for each in result.troubles)
        part.changes, part.causes = list(comparison_objects(result)), []
        part.tally = Tally(
            "",
            compared=result.outcomes_compared,
            fail_on_both=sum(bug.change == "stays" for bug in result.bugs),
            undone=[f"Some runs did not happen. {text}" for text in troubles],
            notes=list(doubts_of(result)),
            has_trouble=bool(troubles),
        )
        known = [cause for each in self.report.parts.values() for cause in each.causes]
        (explaining := Store(self.store.folder / EXPLAINING)).check_writable()
        with self.request.executor(explaining) as executor:
            driver = self._driver(executor, part)
            for cause in script_causes(measuring, driver, result, self.ends, known):
                part.causes.append(cause)
        part.is_finished = True

    def run(self, releases: Sequence[Build]) -> None:
        """Libraries go first, since their tests find a cause sooner than a workload does."""
        left = {name for name, part in self.report.parts.items() if not part.is_finished}
        libraries = _libraries_by_part(self.request)
        try:
            self.run_suites({name: each for name, each in libraries.items() if name in left})
            for name, chosen in _scripts_by_part(self.request).items():
                if name in left:
                    self.save()
                    self.run_scripts(self.report.parts[name], chosen, releases)
        finally:
            self.save()

    def save(self) -> None:
        save_report(self.report, self.store.folder, saying_to(self.listen))


def _begun(request: WatchRequest, ends: tuple[Build, Build], stored: Report | None) -> Report:
    """Go on with a stored report if it lacks any part that is asked for. Otherwise begin anew."""
    names = [*_libraries_by_part(request), *_scripts_by_part(request)]
    had = stored.parts if stored and stored.old == ends[0].label else {}
    had = had if any(not had[name].is_finished for name in names if name in had) else {}
    parts = {name: had.get(name) or Part(Ledger().sweep, this_machine()["id"]) for name in names}
    return Report(ends[0].label, ends[1].label, parts)


def watch(request: WatchRequest, listen: Listener) -> Watch:
    """A watch that is cut short also gives what it has found."""
    store, deadline = request.writable_store(listen), time.monotonic() + request.max_time
    listen, stored = saying_each_thing_once(listen), load_reports(store, saying_to(listen))
    builds, releases = _new_builds(request, stored, listen)
    answer, days = Watch(load_table().releases[-1].version), []
    for build in builds:
        ends = _release_before(build, releases), build
        answer.reports.append(report := _begun(request, ends, stored.get(build.label)))
        days.append(_Day(request, listen, store, ends, report, deadline))
    try:
        for day in days:
            day.run(releases)
        for day in days if request.explains and request.source is None else ():
            targets = {t.name: t for some in _scripts_by_part(request).values() for t, _ in some}
            for key, case in triages(day.report, targets, deadline, listen):
                answer.cases[key] = case
    except STOPS as why:
        answer.stopped_by = why
    return answer
