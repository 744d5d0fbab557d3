"""Sort a source's lines into fields, so that runs line up even where some of their text varies."""

import functools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from jaxrepro.diagnose.differences.difference import Runs
from jaxrepro.diagnose.differences.sources import Line
from jaxrepro.diagnose.differences.text import Token, array_of, pattern_of, series_of, tokens_of
from jaxrepro.diagnose.differences.values import Value

COUNT = -1  # in place of a position: how many lines have the pattern
LINES_AT_EACH_END, MAX_MIDDLE_LINES = 10_000, 20_000


class Field(NamedTuple):
    """The numbers at one position in all the lines of one pattern, or one array there."""

    pattern: str
    position: int
    array: int | None = None  # which of the arrays


class Column(NamedTuple):
    tokens: list[Token]
    lines: list[Line]

    def value(self, field: Field) -> Value | None:
        if field.position == COUNT:
            return Value.of(np.array(len(self.lines)))
        if not self.tokens:
            return None
        return series_of(self.tokens) if field.array is None else array_of(self.tokens[0])


@dataclass(frozen=True)
class Layout:
    """How to read one source in any run. It is learned from the runs of a comparison."""

    steady: frozenset[str]  # words that every run has, or every run of one side and no other
    middle: frozenset[int]  # the lines between the ends of a long text that are read too
    is_whole: bool  # all the other lines are the same on both sides

    @classmethod
    def of(cls, texts: Runs[list[Line]]) -> "Layout":
        good, differing = texts.good[0][LINES_AT_EACH_END:-LINES_AT_EACH_END], set[int]()
        is_whole = True
        for bad in (text[LINES_AT_EACH_END:-LINES_AT_EACH_END] for text in texts.bad):
            is_whole &= len(bad) == len(good)
            differing |= {one.number for one, other in zip(good, bad, strict=False) if one != other}
        middle = frozenset(sorted(differing)[:MAX_MIDDLE_LINES])
        words = texts.map(functools.partial(_words, middle=middle))
        ours, theirs = words.of_the_good_side, words.bad
        always = [set.intersection(*side) for side in (ours, theirs)]
        ever = [set.union(*side) for side in (ours, theirs)]
        steady = (always[0] & always[1]) | (always[0] - ever[1]) | (always[1] - ever[0])
        return cls(frozenset(steady), middle, is_whole and len(middle) == len(differing))

    def columns(self, text: Sequence[Line]) -> dict[Field, Column]:
        found = defaultdict[Field, Column](lambda: Column([], []))
        for line in _to_read(text, self.middle):
            pattern, values = pattern_of(line.text, self.steady)
            (alike := found[Field(pattern, COUNT)].lines).append(line)
            for position, token in enumerate(values):
                column = found[
                    Field(pattern, position, len(alike) if token.kind == "array" else None)
                ]
                column.tokens.append(token)
                column.lines.append(line)
        return dict(found)


def _to_read(text: Sequence[Line], middle: frozenset[int]) -> list[Line]:
    last = len(text) - LINES_AT_EACH_END
    return [n for n in text if not LINES_AT_EACH_END < n.number <= last or n.number in middle]


def _words(text: Sequence[Line], middle: frozenset[int]) -> set[str]:
    tokens = (token for line in _to_read(text, middle) for token in tokens_of(line.text))
    return {token.text for token in tokens if token.kind == "word"}
