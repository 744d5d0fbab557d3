"""Bisect a slowdown, a leak, or any other number."""

from collections.abc import Callable, Sequence
from itertools import accumulate

from jaxrepro.bisect.answer import Answer, Change, Row, State, Status
from jaxrepro.bisect.lab import Lab, Result
from jaxrepro.bisect.readings import evidence_of, value_in
from jaxrepro.bisect.steps import StepSearch, Threshold
from jaxrepro.errors import CannotInstall, UsageError
from jaxrepro.releases.table import Build
from jaxrepro.runner.record import BUILT_IN_METRICS
from jaxrepro.units import format_samples

FLOOR_MB = 2.0  # what an allocator's whims add or take
RUNS_WITHOUT_THE_METRIC = 2


class NumberBisection:
    def __init__(
        self,
        lab: Lab,
        builds: Sequence[Build],
        metric: str,
        confidence: float,
        threshold: Threshold,
        *,
        higher_is_better: bool = False,
        try_all: bool = False,
    ) -> None:
        self._lab, self._builds, self.metric = lab, builds, metric
        self._confidence, self._threshold, self._higher_is_better = (
            confidence,
            threshold,
            higher_is_better,
        )
        self._results: list[list[Result]] = [list(records) for records in lab.stored(builds)]
        self._on_run: Callable[[Build, Result], None] = lambda build, result: None
        known = [
            [value for result in results if (value := value_in(result, metric)) is not None]
            for results in self._results
        ]
        floor = FLOOR_MB if metric.endswith("_mb") else 0.0
        self._search = StepSearch(
            known, self._measure, confidence, threshold, try_all=try_all, floor=floor
        )

    def run(self, on_run: Callable[[Build, Result], None]) -> None:
        self._on_run = on_run
        self._search.run()

    def _measure(self, index: int) -> float | None:
        result = self._lab.run(self._builds[index])
        self._results[index].append(result)
        self._on_run(self._builds[index], result)
        if (value := value_in(result, self.metric)) is None and not any(self._search.samples):
            self._check_the_name()
        return value

    def _check_the_name(self) -> None:
        records = (
            r for results in self._results for r in results if not isinstance(r, CannotInstall)
        )
        passes = [record for record in records if record["outcome"] == "pass"]
        if len(passes) >= RUNS_WITHOUT_THE_METRIC:
            names = dict.fromkeys(
                [*(name for r in passes for name in r["metrics"]), *BUILT_IN_METRICS]
            )
            raise UsageError(
                f"The script prints no line `METRIC {self.metric}=NUMBER`.",
                f"Print one, or choose from: {', '.join(names)}.",
            )

    def answer(self, status: Status | None = None) -> Answer:
        search, builds = self._search, self._builds
        changes = [
            Change(
                builds[step.before],
                builds[step.after],
                "broke" if (step.ratio.value > 1) != self._higher_is_better else "fixed",
                step.confidence,
                list(builds[step.before + 1 : step.after]),
                step.ratio.value,
                step.ratio.interval(self._confidence),
                step.levels,
            )
            for step in search.steps
        ]
        rows = []
        for index, (build, bad) in enumerate(zip(builds, self._bad_plateaus(), strict=True)):
            samples = search.samples[index]
            state: State = "not run" if not samples else "bad" if bad else "good"
            evidence = (
                f"{format_samples(self.metric, samples)}, n={len(samples)}" if samples else ""
            )
            if index in search.untestable:
                state, evidence = "other", f"no value: {evidence_of(self._results[index])}"
            rows.append(Row(build, state, evidence, bad))
        concluded: Status = (
            "found" if changes else "no_change" if search.overall_ratio() else "untestable"
        )
        return Answer(status or concluded, rows, changes, metric=self.metric, notes=self._notes())

    def _bad_plateaus(self) -> list[bool]:
        """The steps cut the builds into plateaus. Those well above the best one are bad."""
        sign, steps = -1 if self._higher_is_better else 1, self._search.steps
        if steps and (limit := self._threshold.value) is not None:
            levels = [steps[0].levels[0], *(step.levels[1] for step in steps)]
            bad = [sign * level > sign * limit for level in levels]
        else:
            heights = list(accumulate((sign * step.ratio.log_mean for step in steps), initial=0.0))
            bad = [height - min(heights) > (max(heights) - min(heights)) / 3 for height in heights]
        return [
            bad[sum(step.after <= index for step in steps)] for index in range(len(self._builds))
        ]

    def _notes(self) -> list[str]:
        least, overall = self._search.least_ratio(), self._search.overall_ratio()
        if self._threshold.value is not None or overall is None:
            return []
        notes = [f"Steps under {least:.3g}x were not looked for; --threshold changes that."]
        if not self._search.steps and max(overall, 1 / overall) >= least:
            notes.append(
                f"The newest measured {overall:.3g}x the oldest, but no single step could be "
                "confirmed: that is drift or noise."
            )
        return notes
