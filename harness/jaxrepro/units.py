"""Sizes as people type them."""

import re

from jaxrepro.errors import UsageError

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


def format_size(size: float) -> str:
    return f"{size / GIB:.1f}G" if size >= GIB else f"{size / MIB:.0f}M"
