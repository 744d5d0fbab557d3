"""What each cell of the matrix shows."""

import pickle
from typing import NamedTuple

from jaxrepro.programs.endings import Outcome
from jaxrepro.run.record import NO_JAX
from jaxrepro.run.sweep.judge import Judgement, judge_ending
from jaxrepro.track.history.compare import describe_runs
from jaxrepro.track.history.costs import measured_cost
from jaxrepro.track.history.estimates import Estimates
from jaxrepro.track.history.matrix import Row
from jaxrepro.track.history.steps import far_worse_than

GRAVEST_FIRST = ("crash", "hang", "fail", "error", "slowdown", "memory", "pass", "skip")
UNTESTED = ("skip", "processor", "none")


class Mark(NamedTuple):
    outcome: str  # one of GRAVEST_FIRST, "processor" or "none"
    text: str
    # "some": other runs passed. "stated": its script states it, though no stored run shows it.
    shown_by: str = "all"
    is_a_surprise: bool = False


class Regression(NamedTuple):
    """A timing that confirmed steps have left far worse than it once was."""

    metric: str
    ratio: float
    since: str


NOT_RUN = Mark("none", "not run")


def regressions(estimates: Estimates) -> dict[str, Regression]:
    """Find a timing's worst regression on each release that has one."""
    found = [
        (release, Regression(each.metric, each.ratio(before, release).value, before))
        for each in (estimates.shown if estimates.row.is_timing else ())
        if each.metric.endswith(("_s", "_mb"))
        for release, before in far_worse_than(each).items()
    ]
    return dict(sorted(found, key=lambda pair: pair[1].ratio))


def why_skipped(row: Row, release: str) -> str:
    example = row.cells[release].examples.get(Outcome.SKIP)
    return str(pickle.loads(example)["message"] if example else row.config.otherwise)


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
    if row.config.costs:
        return Mark("none", "passed, but was not measured against its control")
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
    if runs[0].outcome == Outcome.SKIP:
        return Mark("skip", f"untested: {why_skipped(row, release) or 'it was skipped'}")
    endings = cell.endings()
    outcomes = sorted({outcome for outcome, _ in endings}, key=GRAVEST_FIRST.index)
    judged = [judge_ending(row.config, jax, *each, may_pass=bool(row.variant)) for each in endings]
    shown_by = "some" if Outcome.PASS in outcomes[1:] else "all"
    mark = Mark(outcomes[0], describe_runs(runs), shown_by, Judgement.SURPRISE in judged)
    is_a_stated_pass = mark.outcome == Outcome.PASS and not row.variant
    return _of_a_pass(row, release, mark, regression) if is_a_stated_pass else mark
