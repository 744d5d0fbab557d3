"""A whole bisection: over the builds, then for each change to the package and the commit."""

from collections.abc import Callable
from functools import partial
from typing import Any

from jaxrepro.bisect.ahead import LookAhead
from jaxrepro.bisect.answer import Answer, Row, Status
from jaxrepro.bisect.below import look_below, name_packages, tester_at
from jaxrepro.bisect.failures import edge_search, failure_answer
from jaxrepro.bisect.numbers import number_answer
from jaxrepro.errors import UsageError
from jaxrepro.machine import this_machine
from jaxrepro.releases.checkout import Checkout
from jaxrepro.releases.spec import find_release
from jaxrepro.releases.table import Build, ReleaseTable
from jaxrepro.runner.job import Job
from jaxrepro.search.axes.builds import over_builds
from jaxrepro.search.driver import Driver, OutOfBudget
from jaxrepro.search.oracles.failure import GravestFailure
from jaxrepro.search.oracles.number import ThisNumber
from jaxrepro.search.search import Search
from jaxrepro.search.strategies.edges import coarse_to_fine
from jaxrepro.sweep.executor import Notice
from jaxrepro.sweep.judge import processor_shortfall
from jaxrepro.upgrade import symptom
from jaxrepro.upgrade.findings import Findings
from jaxrepro.upgrade.searches import ReleaseSearch, over_outputs
from jaxrepro.upgrade.sides import Sides
from jaxrepro.workflows.bisect_environments import bisect_environments
from jaxrepro.workflows.bisect_request import BisectRequest, stopped_early
from jaxrepro.workflows.ends import names_a_release
from jaxrepro.workflows.installations import candidate_builds
from jaxrepro.workflows.request import Listener, saying_to
from jaxrepro.workflows.starting_point import carrying


def _range(request: BisectRequest) -> tuple[list[Build], int | None]:
    """The builds to search, and where the one that was given as bad is among them."""
    if ends := [end for end in (request.good, request.bad) if end and not request.jaxlib]:
        candidate_builds(",".join(ends), None, request.source, default="all")  # names a yanked one
    builds = candidate_builds(request.spec, request.jaxlib, request.source, default="all")
    good, bad = (
        None if name is None else builds.index(find_release(ReleaseTable(builds, {}), name))
        for name in (request.good, request.bad)
    )
    low, high = sorted((good or 0, len(builds) - 1 if bad is None else bad))
    if low == high:
        raise UsageError(
            f"That range holds only {builds[low].label}, so there is nothing to bisect.",
            "Give a range such as 0.4.30..0.5.1, or use `jaxrepro run`.",
        )
    return builds[low : high + 1], None if bad is None else bad - low


class _NothingToFollow(Exception):
    def __init__(self, answer: Answer) -> None:
        self.answer = answer


def _search_outputs(
    request: BisectRequest, driver: Driver, job: Job, builds: list[Build], suspect: int | None
) -> ReleaseSearch:
    """The first difference between the two ends is followed. Unless told, the oldest is good."""
    ends = (builds[-1], builds[0]) if suspect == 0 else (builds[0], builds[-1])
    found = Findings(ends[0].label, ends[1].label, request.tolerance_or_default)
    sides = symptom.compare_outputs(Sides.of(driver, job, *ends, found.tolerance), found)
    if found.output or found.computation:
        return over_outputs(sides, found, builds, request.confidence, request.thorough)
    rows = [
        Row(b, "good" if b in ends else "not run", "alike" * (b in ends), False) for b in builds
    ]
    raise _NothingToFollow(Answer("no_change", rows, notes=[*found.notes, found.what_was_compared]))


def _search(
    request: BisectRequest, driver: Driver, job: Job, builds: list[Build], suspect: int | None
) -> ReleaseSearch:
    search: Search[Any]
    if request.outputs:
        return _search_outputs(request, driver, job, builds, suspect)
    if metric := request.metric:
        steps = request.steps_among(len(builds))
        search = Search(over_builds(job, builds), ThisNumber(metric), steps, gives_way=True)
        return search, partial(
            number_answer, search, builds, metric, higher_is_better=request.higher_is_better
        )
    order = list(coarse_to_fine(len(builds)))
    oracle = GravestFailure(picked=request.signature, suspect=suspect, unseen=order)
    search = edge_search(driver, job, builds, oracle, request.confidence, suspect, request.thorough)
    return search, partial(failure_answer, search, builds)


def bisect(
    request: BisectRequest,
    listen: Listener,
    on_start: Callable[[Callable[[], Answer]], None] = lambda answer_so_far: None,
) -> Answer:
    """Out of budget, the answer holds what is known so far."""
    if not all(end is None or names_a_release(end) for end in (request.good, request.bad)):
        return bisect_environments(request, listen)
    builds, suspect = _range(request)
    clone = Checkout.open(request.checkout) if request.checkout else None
    overrides = carrying(request.target, request.overrides, saying_to(listen))
    job = Job(request.target, None, request.chosen_config, overrides, bool(request.metric))
    answer_of: Callable[[Status | None], Answer] | None = None
    with request.searching(listen) as driver:
        try:
            search, answer_of = _search(request, driver, job, builds, suspect)
            driver.recall(search)
            if driver.reused:
                listen(
                    Notice(
                        f"Using {driver.reused} stored runs of this script; --fresh ignores them."
                    )
                )
            on_start(partial(answer_of, "searching"))
            driver.run(search, on_result=LookAhead(driver, search) if request.blame else None)
            answer = answer_of(None)
            if request.blame:
                answer.notes += name_packages(driver, search, answer.changes, request.confidence)
                for change in answer.changes:
                    tester = tester_at(driver, search, change, request.confidence)
                    answer.notes += look_below(tester, change, clone)
        except _NothingToFollow as alike:
            answer = alike.answer
        except OutOfBudget as why:
            untried = Answer("unfinished", [Row(build, "not run", "", False) for build in builds])
            answer = answer_of("unfinished") if answer_of else untried
            answer.notes.insert(0, stopped_early(why))
    answer.package = "jaxlib" if request.jaxlib else "jax"
    answer.runs, answer.reused = driver.runs, driver.reused
    answer.notes += [] if request.metric or request.outputs else driver.patience.notes()
    if suspect is not None and answer.is_answered:
        if not answer.rows[suspect].counts_as_bad:
            answer.notes.append(f"{builds[suspect].label} was given as bad, but did not show it.")
        if request.good and answer.rows[-1 if suspect == 0 else 0].state == "bad":
            answer.notes.append(f"{request.good} was given as good, but is bad.")
    if shortfall := processor_shortfall(job.config, this_machine(), job.config.env):
        answer.notes.append(f"It may not show on this machine: {shortfall}.")
    return answer
