"""Sizes and measurements, as people type and read them."""

import os
import re
import statistics
from collections.abc import Sequence

from jaxrepro.system.errors import UsageError

MIB = 2**20
GIB = 2**30
_FACTORS = {"k": 2**10, "m": MIB, "g": GIB, "t": 2**40}
_SIZE = re.compile(r"\s*(\d{1,15}(?:\.\d+)?)\s*([kmgt])(?:i?b)?\s*", re.IGNORECASE | re.ASCII)


def parse_size(text: str) -> int:
    """Bytes in a size such as 500M or 1.5GiB. A bare number is refused: its unit is a guess."""
    match = _SIZE.fullmatch(text)
    size = int(float(match[1]) * _FACTORS[match[2].lower()]) if match else 0
    if size <= 0:
        raise UsageError(f"{text!r} is not a size.", "Give a number and a unit, like 500M or 4G.")
    return size


def size_from_variable(name: str, default: str) -> int:
    try:
        return parse_size(os.environ.get(name) or default)
    except UsageError as error:
        raise UsageError(f"{name}: {error.cause}", error.next_step) from None


def format_size(size: float) -> str:
    return f"{size / GIB:.1f}G" if size >= GIB else f"{size / MIB:.0f}M"


def format_value(metric: str, value: float) -> str:
    """Format a value in the unit that its name gives: `_s` for seconds, `_mb` for megabytes."""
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
