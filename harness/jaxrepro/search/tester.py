"""Say which side of a known change some other build is on."""

from dataclasses import dataclass, replace

from jaxrepro.runner.job import Installation, Job
from jaxrepro.search.driver import Driver
from jaxrepro.search.oracles.base import Oracle
from jaxrepro.search.search import Search
from jaxrepro.search.strategies.base import Reading
from jaxrepro.search.strategies.quota import Confirm
from jaxrepro.stats.passes import DEFAULT_CONFIDENCE, passes_needed


@dataclass(frozen=True)
class BuildTester:
    driver: Driver
    job: Job
    oracle: Oracle[Reading]
    # The failures and the passes on bad builds. None for a symptom that shows in every run.
    rate: tuple[int, int] | None = None
    confidence: float = DEFAULT_CONFIDENCE

    @property
    def passes_needed(self) -> int:
        return passes_needed(self.rate, 1 - self.confidence) if self.rate else 1

    def search_of(self, build: Installation, passes: int) -> Search[Confirm]:
        """Finished. Earlier runs of the build count."""
        axis = [replace(self.job, installation=build)]
        self.driver.run(search := Search(axis, self.oracle, Confirm(lambda: passes)))
        return search

    def side_of(self, build: Installation) -> Reading | None:
        return self.search_of(build, self.passes_needed).strategy.result()[0]
