"""Timings as text."""

import statistics
from collections import defaultdict
from collections.abc import Sequence

from rich.console import Console

from jaxrepro.reports.terminal import print_columns
from jaxrepro.runner.record import Record, config_label


def format_value(metric: str, value: float) -> str:
    """A metric's name gives its unit: `_s` for seconds, `_mb` for megabytes."""
    if not metric.endswith("_s"):
        return f"{value:.4g} MB" if metric.endswith("_mb") else f"{value:.4g}"
    for factor, unit in ((1, "s"), (1e3, "ms")):
        if abs(value) * factor >= 0.9995:
            return f"{float(f'{value * factor:.3g}'):g} {unit}"
    return f"{value * 1e6:.3g} us"


def format_samples(metric: str, samples: Sequence[float]) -> str:
    """The median, and half the range as a share of it."""
    median = statistics.median(samples)
    spread = f" ±{(max(samples) - min(samples)) / 2 / abs(median):.0%}" if median else ""
    return format_value(metric, median) + (spread if len(samples) > 1 else "")


def print_timings(out: Console, records: Sequence[Record]) -> None:
    samples: dict[tuple[str, str, str], list[float]] = defaultdict(list)
    for record in records:
        if record["outcome"] == "pass":
            whole = {} if record["origin"] == "timing" else {"wall_s": record["wall_s"]}
            name = f"{record['repro']} {config_label(record)}".removesuffix(" default")
            for metric, value in (whole | record["metrics"]).items():
                samples[name, metric, record["jax"] or "no jax"].append(value)
    if samples:
        groups = list(dict.fromkeys(key[:2] for key in samples))
        ordered = sorted(samples, key=lambda key: groups.index(key[:2]))
        rows = [[*key, format_samples(key[1], samples[key])] for key in ordered]
        out.print()
        print_columns(out, [["timing", "metric", "jax", "median"], *rows])
