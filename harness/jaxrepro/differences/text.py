"""Split printed text into patterns and their numbers, so that numbers compare as numbers."""

import functools
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from jaxrepro.differences.values import Value
from jaxrepro.runner.scrub import without_terminal_codes

MAX_LINES, MAX_DEPTH = 20_000, 6
# Residuals of float64 arithmetic are below this, and numpy's own releases move them.
ROUNDS_TO_ZERO = 1e-12

_PLAIN = r"(?:\d++\.?+\d*+|\.\d++)(?:[eE][-+]?\d++)?+"
_NUMBER = rf"(?:[-+]|(?<![\w.]))(?:{_PLAIN}|(?i:nan|inf(?:inity)?)(?![a-ik-zA-Z_]))"
_IN_AN_ARRAY = re.compile(rf"{_NUMBER}|True|False")
_ARRAY = functools.reduce(
    lambda inner, _: rf"\[(?:[\s,j]|\.\.\.|True|False|{_NUMBER}|{inner})*+\]",
    range(MAX_DEPTH),
    "(?!)",
)
_TOKEN = re.compile(rf"(\n|{_ARRAY}|{_NUMBER})")
_NOT_THE_PROGRAMS = (
    # A progress bar, with whatever it was drawn over.
    (r"(?m)^[^\n]*\[\d[\d:]+(?:<[\d:?]+)?, *[\d.?]+ ?\w*/\w+[^\]\n]*\]|^[^\n]*\r", ""),
    (
        r"\d{4}[-/]?\d\d[-/]?\d\d[ T_-]\d\d[-:]?\d\d(?:[-:]?\d\d(?:[.,]\d+)?)?|\d{4}-\d\d-\d\d",
        "<date>",
    ),
    (r"(?:\b[IWEF]\d{4} )?\b\d+:\d\d:\d\d(?:[.,]\d+)?", "<time>"),
    (r"(?<![\w)\]])(?:~|\.{0,2})/[\w.@+-]++(?:/[\w.@+=-]++)+", "<path>"),
    (
        r"\b0x[0-9a-f]+|\b(?!\d+e\d+\b)(?<!\.)(?=\d*[a-f])(?=[a-f]*\d)[0-9a-f]{6,}(?:-[0-9a-f]{4,})*\b",
        "<id>",
    ),
    (r"(?<![\d.])\d++\.\d++\.\d[\w.+]*|(?i:(?<=python )|(?<=numpy ))\d+\.\d+", "<version>"),
    (r"(?<![\d.])\d[\d.]*+ ?[KMG]i?B\b", "<size>"),
    (
        r"\b(?:TFRT_CPU_|cpu:|cuda:|gpu:)\d+|\b(?:Cpu|Cuda|cuda|gpu)(?:Device)?\(id=\d+[^)]*\)",
        "<device>",
    ),
    # What releases of jax and numpy add to the way in which they show the same value.
    (r"\bnp\.(?:float|u?int|complex)\d+\(([^()]*)\)|\bnp\.(True|False)_", r"\1\2"),
    (r",\s++weak_type=True|(?<=\]),\s++shape=\([\d, ]*\)", ""),
    (r",\s++(?=dtype=)", ", "),
)
_MASKS = [(re.compile(pattern), replacement) for pattern, replacement in _NOT_THE_PROGRAMS]


class Line(NamedTuple):
    pattern: str  # its text, with # for each number or array
    values: list[Value]
    text: str


def masked(text: str) -> str:
    """With what always differs between runs or releases taken out."""
    text = without_terminal_codes(text).replace("\r\n", "\n")
    for pattern, replacement in _MASKS:
        text = pattern.sub(replacement, text)
    return text


def _slack(words: list[str]) -> float:
    """One unit in the last digit, if there are enough digits for that to be mere rounding."""
    units = []
    for word in words[:100]:
        digits, _, exponent = word.lower().partition("e")
        if "." in digits and len(re.sub(r"\D", "", digits).lstrip("0")) >= 3:
            units.append(float(f"1.01e{int(exponent[:5] or 0) - len(digits.partition('.')[2])}"))
    return max(min(units, default=0.0), ROUNDS_TO_ZERO)


def _value(token: str) -> Value:
    words = [{"True": "1", "False": "0"}.get(word, word) for word in _IN_AN_ARRAY.findall(token)]
    shape = (token.count("["), len(words)) if token.startswith("[") else ()
    return Value(np.array(list(map(float, words))), "float", shape, _slack(words))


def lines_in(text: str) -> Iterator[Line]:
    """An array that is printed over several lines counts as one. Spacing does not count."""
    parts = _TOKEN.split(masked(text) + "\n")
    words, tokens, whole, count = list[str](), list[str](), "", 0
    for between, token in zip(parts[::2], parts[1::2], strict=False):
        words.append(between)
        whole += between + token
        if token != "\n":
            tokens.append(token)
            continue
        if whole.strip() and (count := count + 1) <= MAX_LINES:
            pattern = "".join("#".join(words).split())
            yield Line(pattern, list(map(_value, tokens)), " ".join(whole.split()))
        words, tokens, whole = [], [], ""
