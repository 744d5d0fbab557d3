"""Follow several plans side by side, so that one's runs fill the cores while another waits."""

from collections import Counter
from collections.abc import Generator, Sequence
from typing import TypeVar

from jaxrepro.run.job import Job
from jaxrepro.search.driver import Driver
from jaxrepro.search.oracles.base import Result, WholeRun
from jaxrepro.search.search import Search
from jaxrepro.search.strategies.quota import Repeat

T = TypeVar("T")
# It yields jobs, and is sent a result of each: one that no plan has been sent before.
Plan = Generator[Sequence[Job], list[Result], T]


class _Follower:
    def __init__(self, plan: Plan[object], sent: Counter[tuple[str, bool]]) -> None:
        self._plan, self._sent = plan, sent
        self._wanted: list[tuple[int, int]] = []  # a place on the axis, and which of its results
        self._search: Search[Repeat[Result]] | None = None

    def advance(self, driver: Driver) -> bool:
        """Take the plan as far as the results go, and say whether it is over."""
        while self._search is None or self._search.is_finished:
            try:
                jobs = self._plan.send(self._take(driver)) if self._search else next(self._plan)
            except StopIteration:
                return True
            driver.add(self._search_for(jobs))
        return False

    def _take(self, driver: Driver) -> list[Result]:
        assert self._search
        driver.ledger.searches.remove(self._search)
        return [self._search.results[place][number] for place, number in self._wanted]

    def _search_for(self, jobs: Sequence[Job]) -> Search[Repeat[Result]]:
        axis, self._wanted = {(job.key, job.twin): job for job in jobs}, []
        for experiment in ((job.key, job.twin) for job in jobs):
            self._wanted.append((list(axis).index(experiment), self._sent[experiment]))
            self._sent[experiment] += 1
        totals = [self._sent[experiment] for experiment in axis]
        self._search = Search(list(axis.values()), WholeRun(), Repeat[Result](lambda _: totals))
        return self._search


def follow(driver: Driver, plans: Sequence[Plan[object]]) -> None:
    """Run what the plans ask for, until all are over. The earlier ones go first."""
    followers = [_Follower(plan, driver.ledger.sent_to_plans) for plan in reversed(plans)]

    def are_all_over() -> bool:
        followers[:] = [each for each in followers if not each.advance(driver)]
        return not followers

    driver.run(until=are_all_over)
