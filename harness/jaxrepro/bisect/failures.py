"""The search for the edges of a failure or a changed output, and its answer."""

from collections import defaultdict
from collections.abc import Sequence

from jaxrepro.bisect.answer import Answer, Change, Row, State, Status, evidence_of, mark_left_out
from jaxrepro.errors import JaxreproError
from jaxrepro.releases.table import Build
from jaxrepro.runner.job import Job
from jaxrepro.search.axes.builds import over_builds
from jaxrepro.search.driver import Driver
from jaxrepro.search.oracles.base import Oracle
from jaxrepro.search.oracles.failure import ThisFailure, failure_in
from jaxrepro.search.search import Search
from jaxrepro.search.strategies.base import Reading
from jaxrepro.search.strategies.edges import Edges, Hints


def edge_search(
    driver: Driver,
    job: Job,
    builds: Sequence[Build],
    oracle: Oracle[Reading],
    confidence: float,
    suspect: int | None = None,
    try_all: bool = False,
    hints: Hints = (),
) -> Search[Edges]:
    edges = Edges(confidence, suspect, try_all, hints, lambda: driver.costs(search.axis))
    search: Search[Edges] = Search(over_builds(job, builds), oracle, edges, gives_way=True)
    return search


def runs_on_bad_builds(search: Search[Edges]) -> tuple[int, int]:
    """The failures and the passes."""
    belief = search.strategy.result()
    tallies = [belief.tallies[index] for index in belief.likeliest_bad()]
    return sum(tally.bad for tally in tallies), sum(tally.good for tally in tallies)


def failure_answer(search: Search[Edges], builds: Sequence[Build], status: Status | None) -> Answer:
    """With no `status`, the search is finished."""
    belief, oracle = search.strategy.result(), search.oracle
    followed = oracle.followed if isinstance(oracle, ThisFailure) else None
    answer = Answer("untestable", [], signature=str(followed) if followed else None)
    for edge in belief.edges():
        before, *gap, after = builds[edge.before : edge.after + 1]
        answer.changes.append(
            Change(before, after, "broke" if edge.broke else "fixed", edge.probability, gap)
        )
    bad, others = belief.likeliest_bad(), defaultdict[str, list[str]](list)
    for index, (build, tally) in enumerate(zip(builds, belief.tallies, strict=True)):
        state: State = "bad" if tally.bad else "good" if tally.good else "not run"
        if state == "good" and status and index in bad:
            state = "undecided"  # it passed, but perhaps by luck
        beside = (
            [i for i in belief.testable if i < index][-1:],
            [i for i in belief.testable if i > index][:1],
        )
        enclosed = not tally.testable and all(side and side[0] in bad for side in beside)
        evidence = evidence_of(search.results[index], oracle)
        answer.rows.append(
            Row(build, state if tally.testable else "other", evidence, index in bad or enclosed)
        )
        for result in search.results[index]:
            why = result.cause if isinstance(result, JaxreproError) else failure_in(result)
            if oracle.read(index, result) is Reading.BAD and not isinstance(result, JaxreproError):
                answer.example = result
            elif why and build.label not in others[str(why)]:
                others[str(why)].append(build.label)
    failures, passes = runs_on_bad_builds(search)
    answer.failure_rate = failures / (failures + passes) if failures else None
    answer.other_failures, answer.notes = dict(others), list(search.notes)
    if belief.testable:
        answer.status = "found" if answer.changes else "always_fails" if bad else "never_fails"
    answer.status = status or answer.status
    return mark_left_out(answer)
