"""Search for the edges of a symptom: the neighbouring builds of which only one has it."""

from collections import defaultdict
from collections.abc import Sequence

from jaxrepro.diagnose.locate.answer import (
    Answer,
    Change,
    Row,
    State,
    Status,
    evidence_of,
    mark_left_out,
)
from jaxrepro.diagnose.locate.options import SearchOptions
from jaxrepro.envs.releases.table import Build
from jaxrepro.run.job import Job
from jaxrepro.search.driver import Driver
from jaxrepro.search.oracles.base import Oracle
from jaxrepro.search.oracles.failure import failure_in
from jaxrepro.search.search import Search
from jaxrepro.search.strategies.base import Reading
from jaxrepro.search.strategies.edges import Edges
from jaxrepro.system.errors import JaxreproError


def edge_search(
    driver: Driver,
    job: Job,
    builds: Sequence[Build],
    oracle: Oracle[Reading],
    options: SearchOptions,
) -> Search[Edges]:
    def costs() -> list[float]:
        return driver.costs(search.axis)

    places = {build.version: index for index, build in enumerate(builds)}
    hints = tuple((places[version], fails) for version, fails in options.hints if version in places)
    edges = Edges(
        options.confidence,
        options.suspect,
        options.thorough,
        hints,
        costs,
        options.is_certain,
    )
    search = Search(list(map(job.on, builds)), oracle, edges, gives_way=True)
    return search


def runs_on_bad_builds(search: Search[Edges]) -> tuple[int, int]:
    """Count the failures and the passes on the builds that are probably bad."""
    belief = search.strategy.result()
    tallies = [belief.tallies[index] for index in belief.likeliest_bad()]
    return sum(tally.bad for tally in tallies), sum(tally.good for tally in tallies)


def edge_answer(search: Search[Edges], builds: Sequence[Build], status: Status | None) -> Answer:
    """Give the answer so far. With no `status`, the search is finished."""
    belief, oracle = search.strategy.result(), search.oracle
    answer = Answer("untestable", [])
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
