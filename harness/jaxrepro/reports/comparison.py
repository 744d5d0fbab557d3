"""A comparison of two releases, as text and as JSON objects."""

from collections.abc import Iterator
from typing import Any

from rich.console import Console

from jaxrepro.history.compare import Comparison
from jaxrepro.history.matrix import Row
from jaxrepro.reports.terminal import plural, print_columns
from jaxrepro.units import format_samples

_HEADINGS = {
    "comes": ("Bugs that come", "bold red"),
    "goes": ("Bugs that go", "bold green"),
    "differs": ("Bugs that change", "bold yellow"),
}


def _name(row: Row) -> str:
    return f"{row.repro} {row.label}".removesuffix(" default")


def _url(row: Row) -> str | None:
    return row.target.facts.url if row.target else None


def comparison_objects(result: Comparison) -> Iterator[dict[str, Any]]:
    for bug in result.bugs:
        if bug.change != "stays":
            row = {"repro": bug.row.repro, "config": bug.row.label, "url": _url(bug.row)}
            yield {"change": bug.change, **row, "before": bug.before, "after": bug.after}
    for timing in result.timings:
        yield {
            "change": "slower" if timing.ratio > 1 else "faster",
            "repro": timing.row.repro,
            "config": timing.row.label,
            "url": _url(timing.row),
            "metric": timing.metric,
            "before": timing.before,
            "after": timing.after,
            "ratio": timing.ratio,
            "machine": result.machine,
        }


def print_comparison(out: Console, result: Comparison, old: str, new: str) -> None:
    for change, (heading, style) in _HEADINGS.items():
        bugs = [bug for bug in result.bugs if bug.change == change]
        if bugs:
            out.print(heading, style=style)
            rows = [[_name(bug.row), bug.before, bug.after, _url(bug.row) or ""] for bug in bugs]
            print_columns(out, [["reproducer", old, new, "report"], *rows])
            out.print()
    if result.timings:
        out.print(
            f"Timings that move beyond their noise, on machine {result.machine}", style="bold"
        )
        rows = [
            [
                _name(timing.row),
                timing.metric,
                *(format_samples(timing.metric, side) for side in (timing.before, timing.after)),
                f"{timing.ratio:.1f}x more"
                if timing.ratio > 1
                else f"{1 / timing.ratio:.1f}x less",
            ]
            for timing in sorted(result.timings, key=lambda timing: -timing.ratio)
        ]
        print_columns(out, [["timing", "metric", old, new, "change"], *rows])
        out.print()
    staying = [_name(bug.row) for bug in result.bugs if bug.change == "stays"]
    if staying:
        out.print(f"In both: {', '.join(staying)}.")
    if result.one_sided:
        out.print(f"Ran on only one of the two: {', '.join(map(_name, result.one_sided))}.")
    if not result.timings_compared:
        out.print(f"No machine has timed both. To do so: jaxrepro time --jax {old},{new}")
    changes = len(result.bugs) - len(staying) + len(result.timings)
    verdict = plural(changes, "change") if changes else "No change"
    scope = plural(result.outcomes_compared, "outcome"), plural(result.timings_compared, "timing")
    out.print(f"{verdict} from {old} to {new}, in {' and '.join(scope)}.", style="bold")
