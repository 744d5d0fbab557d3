"""Say which side of a known change some other build is on."""

from collections.abc import Callable
from dataclasses import dataclass, field

from jaxrepro.bisect.lab import Lab, Result
from jaxrepro.bisect.search import Reading, Tally
from jaxrepro.releases.table import Build

SAMPLES_OF_A_NUMBER = 3


@dataclass
class Sides:
    lab: Lab
    read: Callable[[Result], Reading]
    passes_needed: int  # in a row, before a build is good
    on_run: Callable[[Build, Result], None]
    noisy: bool = False  # it reads a number, which can land on the wrong side
    _tallies: dict[str, Tally] = field(default_factory=dict)

    def _run(self, build: Build) -> Result:
        result = self.lab.run(build)
        self.on_run(build, result)
        return result

    def try_once(self, build: Build) -> Reading:
        if not self.noisy:
            return self.read(self._run(build))
        # The search trusts a bad reading for good, so one noisy sample must not make one.
        results = [self._run(build)]
        while self.read(results[0]) is Reading.BAD and len(results) < SAMPLES_OF_A_NUMBER:
            results.append(self._run(build))
        readings = [self.read(result) for result in results]
        return Reading.GOOD if Reading.GOOD in readings else readings[0]

    def recall(self, builds: list[Build]) -> list[Tally]:
        """What is known of each, from this bisection or else from the store."""
        new = [build for build in builds if self.lab.job(build).key not in self._tallies]
        for build, records in zip(new, self.lab.stored([] if self.noisy else new), strict=False):
            self._tallies[self.lab.job(build).key] = Tally.of(map(self.read, records))
        return [self._tallies.setdefault(self.lab.job(build).key, Tally()) for build in builds]

    def side_of(self, build: Build) -> Reading:
        (tally,) = self.recall([build])
        while tally.testable and not tally.bad and tally.good < self.passes_needed:
            tally = tally.plus(self.try_once(build))
        self._tallies[self.lab.job(build).key] = tally
        return Reading.BAD if tally.bad else Reading.GOOD if tally.testable else Reading.OTHER
