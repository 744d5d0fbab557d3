"""A row's plots: each release's value and interval, the steps, and why some have no value."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from jaxrepro.track.history.estimates import Estimates
from jaxrepro.track.history.matrix import Row
from jaxrepro.track.history.series import Series
from jaxrepro.track.metric_words import WORKLOAD_METRICS, metric_words
from jaxrepro.track.site.cells import mark_of
from jaxrepro.track.site.words import releases_words

CONFIDENCE = 0.95


def _rounded(value: float) -> float:
    return float(f"{value:.4g}")


def _plot(series: Series, versions: Sequence[str]) -> dict[str, Any]:
    refuted = series.corrected
    ties = series.best_and_ties() if series.row.is_timing and len(series.samples) > 1 else []
    return {
        "metric": series.metric,
        "label": metric_words(series.row, series.metric),
        "machine": series.machine,
        "points": {
            release: [_rounded(each) for each in (value, *series.interval(release, CONFIDENCE))]
            for release, value in series.medians.items()
        },
        "steps": {step.new: step.ratio for step in series.confirmed_steps},
        "doubts": [step.new for step in series.steps if not step.is_confirmed],
        "corrected": {r: _rounded(refuted[r]) for r in series.samples if r in refuted},
        "ties": ties,
        "tiesInWords": releases_words(ties[1:], versions) if ties[1:] else "",
    }


def _gaps(row: Row, measured: set[str], versions: Sequence[str]) -> list[str]:
    by_reason = defaultdict[str, list[str]](list)
    for release in (each for each in versions if each not in measured):
        mark = mark_of(row, release)
        reason = mark.text.removeprefix("untested: ")
        if mark.outcome == "pass":
            reason = "its runs cannot be compared with the others"
        elif mark.outcome == "none":
            reason = "it has not been run there"
        by_reason[reason].append(release)
    return [
        f"No value on {releases_words(releases, versions)}: {reason}."
        for reason, releases in by_reason.items()
    ]


def measurements_of(estimates: Estimates, versions: Sequence[str]) -> dict[str, Any]:
    """Give the plots of a timing, of a stated cost, or of a script of the user's."""
    row, order = estimates.row, list(WORKLOAD_METRICS)
    shown = estimates.shown if row.is_timing or row.config.costs or not row.target else []
    if row.is_workload:
        shown = sorted(shown, key=lambda each: [*order, each.metric].index(each.metric))
    measured = {release for each in shown for release in each.samples}
    return {
        "plots": [_plot(each, versions) for each in shown],
        "gaps": _gaps(row, measured, versions) if measured and row.target else [],
    }
