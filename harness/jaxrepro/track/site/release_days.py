"""The reports of `watch`, and the versions of libraries that fit, as the page shows them."""

from collections.abc import Iterable
from typing import Any

from jaxrepro.diagnose.suites.cause import Cause
from jaxrepro.diagnose.suites.words import count_words, frame_lines, headline, remarks
from jaxrepro.envs.libraries.fits import Fits, fit_words
from jaxrepro.track.release_day.report import Report
from jaxrepro.track.release_day.words import other_changes, part_lines, verdict


def _cause(cause: Cause) -> dict[str, Any]:
    return {
        "headline": headline(cause),
        "fault": "fixed" if cause.is_fixed else cause.fault,
        "errors": cause.errors,
        "frames": frame_lines(cause),
        "remarks": list(remarks(cause)),
        "tests": [[count_words(suite, len(tests)), tests] for suite, tests in cause.tests.items()],
        "command": cause.command,
    }


def release_days(reports: Iterable[Report]) -> list[dict[str, Any]]:
    return [
        {
            "old": report.old,
            "new": report.new,
            "verdict": verdict(report),
            "causes": list(map(_cause, report.causes)),
            "others": other_changes(report),
            "parts": [part_lines(name, part) for name, part in report.parts.items()],
        }
        for report in (each.shareable() for each in reports)
        if report.parts
    ]


def fitting_versions(fits: Fits) -> dict[str, list[list[str]]]:
    """For each release, give a row for each library: its name, its versions, and why no older."""
    releases = dict.fromkeys(release for known in fits.libraries.values() for release in known)
    return {
        release: [[name, fit_words(fit), fit.why_not] for name, fit in fits.on(release).items()]
        for release in releases
    }
