"""The answer of a search for steps in a number, such as a slowdown or a leak."""

from collections.abc import Sequence
from itertools import accumulate

from jaxrepro.diagnose.locate.answer import (
    Answer,
    Change,
    Row,
    State,
    Status,
    evidence_of,
    mark_left_out,
)
from jaxrepro.envs.releases.table import Build
from jaxrepro.search.search import Search
from jaxrepro.search.strategies.steps import Steps
from jaxrepro.system.units import format_samples


def _bad_plateaus(strategy: Steps, sign: int) -> list[bool]:
    """The steps cut the builds into plateaus. Those well above the best one are bad."""
    steps = strategy.result()
    if steps and (limit := strategy.threshold.value) is not None:
        levels = [steps[0].levels[0], *(step.levels[1] for step in steps)]
        return [sign * level > sign * limit for level in levels]
    heights = list(accumulate((sign * step.ratio.log_mean for step in steps), initial=0.0))
    return [height - min(heights) > (max(heights) - min(heights)) / 3 for height in heights]


def _notes(strategy: Steps) -> list[str]:
    least, overall = strategy.least_ratio(), strategy.overall_ratio()
    if strategy.threshold.value is not None or overall is None:
        return []
    notes = [f"Steps under {least:.3g}x were not looked for; --threshold changes that."]
    if not strategy.result() and max(overall, 1 / overall) >= least:
        why = "no single step could be confirmed: that is drift or noise"
        why = why if strategy.is_finished else "there was no time to confirm that"
        notes.append(f"The newest measured {overall:.3g}x the oldest, but {why}.")
    return notes


def step_answer(
    search: Search[Steps],
    builds: Sequence[Build],
    metric: str,
    status: Status | None,
    higher_is_better: bool = False,
) -> Answer:
    strategy, steps = search.strategy, search.strategy.result()
    plateaus = _bad_plateaus(strategy, -1 if higher_is_better else 1)
    concluded: Status = (
        "found" if steps else "no_change" if strategy.overall_ratio() else "untestable"
    )
    answer = Answer(status or concluded, [], metric=metric, notes=_notes(strategy))
    for step in steps:
        before, *gap, after = builds[step.before : step.after + 1]
        ratio, is_worse = step.ratio, (step.ratio.value > 1) != higher_is_better
        numbers = ratio.value, ratio.interval(strategy.confidence), step.levels
        answer.changes.append(
            Change(before, after, "broke" if is_worse else "fixed", step.confidence, gap, *numbers)
        )
    for index, (build, samples) in enumerate(zip(builds, strategy.samples, strict=True)):
        is_bad = plateaus[sum(step.after <= index for step in steps)]
        state: State = "not run" if not samples else "bad" if is_bad else "good"
        if samples and status and not any(index in (step.before, step.after) for step in steps):
            state = "undecided"  # a step beside it may yet be found
        evidence = f"{format_samples(metric, samples)}, n={len(samples)}" if samples else ""
        if index in strategy.untestable:
            state, evidence = (
                "other",
                f"no value: {evidence_of(search.results[index], search.oracle)}",
            )
        answer.rows.append(Row(build, state, evidence, is_bad))
    return mark_left_out(answer)
