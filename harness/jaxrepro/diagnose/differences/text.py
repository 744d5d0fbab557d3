"""Split printed text into lines, and a line into words, numbers and arrays."""

import functools
import re
import zlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from jaxrepro.diagnose.differences.values import PRINTED, WORDS_FROM, Value
from jaxrepro.run.privacy.scrub import without_terminal_codes

MAX_DEPTH = 6
MAX_EXACT_DIGITS = 15  # that a float holds

# With neither a point nor a sign, as in 7e1234, it is likelier an id.
_PLAIN = r"(?:(?:\d++\.\d*+|\.\d++)(?:[eE][-+]?\d++)?+|\d++(?:[eE][-+]\d++)?+)"
_UNSIGNED = rf"(?:{_PLAIN}|(?i:nan|inf(?:inity)?)(?![a-ik-zA-Z_]))"
_IN_AN_ARRAY = re.compile(rf"[-+]?{_UNSIGNED}|True|False", re.ASCII)
_ARRAY = functools.reduce(
    lambda inner, _: rf"\[(?:[\s,j]|\.\.\.|True|False|[-+]?{_UNSIGNED}|{inner})*+\]",
    range(MAX_DEPTH),
    "(?!)",
)
_ANY_ARRAY = re.compile(_ARRAY, re.ASCII)
# A unit may follow a number. Digits and letters in any other order are one word, such as a hash.
_TOKEN = re.compile(
    rf"(?P<array>{_ARRAY})"
    rf"|(?P<number>(?:(?<![\w.])[-+]?|[-+](?={_UNSIGNED}j)){_UNSIGNED}(?=[A-Za-z]*+(?!\w)))"
    r"|(?P<word>\w++)",
    re.ASCII,
)
_DIGITS = re.compile(r"[-+]?[0-9]+")
# How each environment shows the same thing in a way of its own.
_OF_THE_ENVIRONMENT = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"(?<=\.py):\d+", ""),
        (
            r"\b(?:TFRT_CPU_|cpu:|cuda:|gpu:)(\d+)|\b(?:Cpu|Cuda|cuda|gpu)(?:Device)?\(id=(\d+)[^)]*\)",
            r"<device \1\2>",
        ),
        (r"\bnp\.(?:float|u?int|complex)\d+\(([^()]*)\)|\bnp\.(True|False)_", r"\1\2"),
        (r"\bnp\.str_\(('[^']*')\)", r"\1"),
        (r",\s++weak_type=True|(?<=\]),\s++shape=\([\d, ]*\)", ""),
        (r",\s++(?=dtype=)", ", "),
        # A progress bar's drawing and its clock, whose words change with the speed.
        (r"\|[^|\n\r]*\|(?= \S+ \[\d)|(?<=\[)\d[\d:]+(?:<[\d:?]+)?, *[\d.?]+ ?\w*/\w+", ""),
    )
]


class Token(NamedTuple):
    kind: Literal["array", "number", "word", "other"]
    text: str


def without_environment(text: str, own: Sequence[tuple[re.Pattern[str], str]]) -> str:
    """Replace the environment's paths and versions by the labels that `own` has for them."""
    text = without_terminal_codes(text).replace("\r\n", "\n")
    for pattern, replacement in (*own, *_OF_THE_ENVIRONMENT):
        text = pattern.sub(replacement, text)
    return text


def _last_frames(line: str) -> Iterator[str]:
    """Give the last drawing of each wording, for a line that is drawn over again and again."""
    frames = {re.sub(r"[\d\s.]+|(?<=\d)e[-+]|-", "", frame): frame for frame in line.split("\r")}
    return iter(frames.values())


def lines_of(text: str) -> list[str]:
    """Split text into lines, without the blank ones. An array over several lines counts as one."""
    joined = _ANY_ARRAY.sub(lambda array: array[0].replace("\n", " "), text)
    lines = (
        frame
        for line in joined.split("\n")
        for frame in (_last_frames(line) if "\r" in line else [line])
    )
    return [" ".join(words) for words in map(str.split, lines) if words]


@functools.lru_cache(maxsize=100_000)
def tokens_of(line: str) -> tuple[Token, ...]:
    tokens, end = [], 0
    for found in _TOKEN.finditer(line):
        if between := line[end : found.start()].replace(" ", ""):
            tokens.append(Token("other", between))
        tokens.append(Token(found.lastgroup, found[0]))  # type: ignore[arg-type]
        end = found.end()
    return (*tokens, Token("other", line[end:].replace(" ", "")))


def pattern_of(line: str, steady: Collection[str]) -> tuple[str, list[Token]]:
    """The line with # for each value, and those values. A word that is not `steady` is one."""
    parts, values = list[str](), list[Token]()
    for token in tokens_of(line):
        if token.kind == "other" or (token.kind == "word" and token.text in steady):
            parts.append(token.text)
        elif token.kind == "word" and parts[-1:] == ["#"] and values[-1].text + token.text in line:
            # An id that happened to begin with digits.
            values[-1] = Token("word", values[-1].text + token.text)
        else:
            parts.append("#")
            values.append(token)
    return " ".join(filter(None, parts)), values


def _number_and_unit(token: Token) -> tuple[float, float]:
    """Give a token's value, and the unit of its last digit.

    A word counts as a whole number of its own, and so does a number too long for a float.
    """
    text = {"True": "1", "False": "0"}.get(token.text, token.text)
    if _DIGITS.fullmatch(text) and len(text) <= MAX_EXACT_DIGITS:
        return float(text), 0.0
    if token.kind != "number" or _DIGITS.fullmatch(text):
        return WORDS_FROM + zlib.crc32(text.encode(errors="replace")), 0.0
    digits, _, exponent = text.lower().partition("e")
    power = int(exponent[:5] or 0) - len(digits.partition(".")[2])
    return float(text), max(float(f"1e{power}"), 5e-324)


def _printed(tokens: Iterable[Token], *shape: int) -> Value:
    numbers, units = np.array(list(map(_number_and_unit, tokens))).reshape(-1, 2).T
    return Value(numbers, PRINTED, (*shape, len(numbers)), units, is_series=not shape)


def series_of(tokens: Iterable[Token]) -> Value:
    """The numbers or words that stand at one place in lines of one pattern."""
    return _printed(tokens)


def array_of(token: Token) -> Value:
    entries = (Token("number", text) for text in _IN_AN_ARRAY.findall(token.text))
    return _printed(entries, token.text.count("["))
