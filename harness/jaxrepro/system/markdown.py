"""Markdown in which a user's text cannot become markup."""

import re
from collections.abc import Sequence


def _longest_backticks(text: str) -> int:
    return max(map(len, re.findall(r"`+", text)), default=0)


def code(text: str) -> str:
    one_line, fence = " ".join(text.split()), "`" * (_longest_backticks(text) + 1)
    return f"{fence} {one_line} {fence}" if "`" in text else f"`{one_line}`" if one_line else ""


def block(text: str, language: str = "") -> str:
    fence = "`" * max(3, _longest_backticks(text) + 1)
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def plain(text: str) -> str:
    """Inline prose that may hold anything."""
    return re.sub(r"([\\`*\[\]<>&@#~]|(?<!\w)_|_(?!\w))", r"\\\1", " ".join(text.split()))


def table(rows: Sequence[Sequence[str]]) -> str:
    """The first row is the header. Cells are Markdown already."""
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in rows]
    return "\n".join([lines[0], "|" + "---|" * len(rows[0]), *lines[1:]])
