"""A number that the user asks to follow, such as the wall time or a METRIC of the script's."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

from jaxrepro.diagnose.locate.answer import Answer, Change
from jaxrepro.diagnose.locate.options import BuildSearch, SearchOptions
from jaxrepro.diagnose.locate.steps import step_answer
from jaxrepro.diagnose.symptoms.symptom import Symptom
from jaxrepro.envs.releases.table import Build
from jaxrepro.run.job import Job
from jaxrepro.search.oracles.number import SideOfStep, ThisNumber
from jaxrepro.search.search import Search
from jaxrepro.search.strategies.steps import COARSE_SCAN, Steps, Threshold

FLOOR_MB = 2.0  # what an allocator's whims add or take


@dataclass(frozen=True, kw_only=True)
class Metric(Symptom):
    name: str
    threshold: Threshold = field(default_factory=Threshold)
    higher_is_better: bool = False
    levels: tuple[float, float] | None = None  # good and bad, once a step is known
    kind = "metric"

    def oracle(self) -> SideOfStep:
        assert self.levels
        return SideOfStep(ThisNumber(self.name), *self.levels)

    def search_among(self, axis: Sequence[Job], options: SearchOptions) -> Search[Steps]:
        floor = FLOOR_MB if self.name.endswith("_mb") else 0.0
        scan = len(axis) if options.thorough else COARSE_SCAN
        steps = Steps(options.confidence, self.threshold, scan, floor)
        return Search(axis, ThisNumber(self.name), steps, gives_way=True)

    def search_over(self, builds: Sequence[Build], options: SearchOptions) -> BuildSearch:
        search = self.search_among(list(map(self.job.on, builds)), options)
        answer = partial(
            step_answer, search, builds, self.name, higher_is_better=self.higher_is_better
        )
        return BuildSearch(search, answer)

    def named_in(self, answer: Answer) -> Answer:
        return replace(answer, metric=self.name)

    def at(self, search: Search[Any], change: Change) -> Self:
        return replace(self, job=search.job_on(change.before), levels=change.good_and_bad_levels)

    def summary(self) -> str:
        return f"A change in {self.name}."
