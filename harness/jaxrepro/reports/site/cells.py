"""What each cell of the matrix shows."""

from typing import NamedTuple

from jaxrepro.endings import Outcome
from jaxrepro.history.compare import describe_runs
from jaxrepro.history.costs import measured_cost
from jaxrepro.history.matrix import Row
from jaxrepro.runner.record import NO_JAX
from jaxrepro.sweep.judge import Judgement, judge_ending

GRAVEST_FIRST = ("crash", "hang", "fail", "error", "slowdown", "memory", "pass", "skip")


class Mark(NamedTuple):
    outcome: str  # one of GRAVEST_FIRST, "processor" or "none"
    text: str
    # "some": other runs passed. "stated": its script states it, though no stored run shows it.
    shown_by: str = "all"
    is_a_surprise: bool = False


class Regression(NamedTuple):
    """A timing that is far worse than on earlier releases."""

    metric: str
    ratio: float
    since: str


NOT_RUN = Mark("none", "not run")


def _of_a_pass(row: Row, release: str, mark: Mark, regression: Regression | None) -> Mark:
    jax = None if release == NO_JAX else release
    if flaky := next((known for known in row.config.expectations(jax) if known.flaky), None):
        often = f"about {flaky.rate:.0%} of" if flaky.rate else "some"
        text = f"{mark.text}, by luck: {often} runs end in a {flaky.outcome}"
        return Mark(flaky.outcome, text, "stated")
    if measured := measured_cost(row, release):
        outcome = measured.cost.kind if measured.shows else mark.outcome
        text = f"{outcome}: {measured.text}"
        return Mark(outcome, text, is_a_surprise=measured.shows != measured.cost.covers(jax))
    if costs := row.config.costs_on(jax):
        return Mark(costs[0].kind, f"{costs[0].text}, but its control has not run", "stated")
    if regression:
        metric, ratio, since = regression
        outcome = "memory" if metric.endswith("_mb") else "slowdown"
        return Mark(outcome, f"{outcome}: {metric} {ratio:.1f}x that of {since}")
    return mark


def mark_of(row: Row, release: str, regression: Regression | None = None) -> Mark:
    if (cell := row.cells.get(release)) is None:
        return NOT_RUN
    runs, jax = cell.counted(), None if release == NO_JAX else release
    if runs[0].excuse:
        return Mark("processor", f"{describe_runs(runs)}, but {runs[0].excuse}")
    endings = cell.endings()
    outcomes = sorted({outcome for outcome, _ in endings}, key=GRAVEST_FIRST.index)
    judged = [judge_ending(row.config, jax, *each, may_pass=bool(row.variant)) for each in endings]
    shown_by = "some" if Outcome.PASS in outcomes[1:] else "all"
    mark = Mark(outcomes[0], describe_runs(runs), shown_by, Judgement.SURPRISE in judged)
    is_a_stated_pass = mark.outcome == Outcome.PASS and not row.variant
    return _of_a_pass(row, release, mark, regression) if is_a_stated_pass else mark
