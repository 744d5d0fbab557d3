"""Split code into statements, comments and IPython's own lines, even where it is not all Python.

`tokenize` gives up at a magic, and at syntax that is newer than the Python that we run on.
"""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

_PIECE = re.compile(
    r'"""(?:[^"\\]++|\\.|"(?!""))*+(?:""")?|"(?:[^"\\\n]++|\\.)*+"?'
    r"|'''(?:[^'\\]++|\\.|'(?!''))*+(?:''')?|'(?:[^'\\\n]++|\\.)*+'?"
    r"|#[^\n]*+|\\\n|[()\[\]{}\n]",
    re.DOTALL,
)
_PIECE_OR_NAME = re.compile(rf"{_PIECE.pattern}|(?P<name>\w++)", re.DOTALL)
_NEXT_CELL = r"# %% cell \d+\n"  # as `Document.text` writes it
_CELL_START = re.compile(_NEXT_CELL)
# These magics take Python, which is read as a statement of its own.
_BEFORE_A_STATEMENT = re.compile(r"(?:\s|%%?(?:time|timeit|prun|capture)\b(?: +-\w ?\d*)*+)*+")
_MAGIC = re.compile(
    rf"%%(?:[^\n]++|\n(?!{_NEXT_CELL}))*+|(?:\w++ *+= *+)?[!%](?:[^\\\n]++|\\.?)*+", re.DOTALL
)


class Part(NamedTuple):
    kind: Literal["statement", "comment", "magic"]  # a cell magic takes in its whole cell
    start: int
    end: int


def parts_of(source: str) -> Iterator[Part]:
    """Split source into statements, comments and IPython's own lines.

    A statement has no indent, and includes its comments, which are also given on their own.
    """
    end = 0
    while (blank := _BEFORE_A_STATEMENT.match(source, end)) and blank.end() < len(source):
        start, depth = blank.end(), 0
        if magic := _MAGIC.match(source, start):
            yield Part("magic", start, end := magic.end())
            continue
        end = len(source)
        for piece in _PIECE.finditer(source, start):
            first = source[piece.start()]
            depth += (first in "([{") - (first in ")]}")
            if first == "#":
                yield Part("comment", *piece.span())
            elif first == "\n" and (depth <= 0 or _CELL_START.match(source, piece.end())):
                end = piece.start()
                break
        if source[start] != "#":
            yield Part("statement", start, end)


def code_alone(source: str) -> str:
    """Keep the names and the one-word strings, such as "int8". A comment calls nothing."""
    statements = (part for part in parts_of(source) if part.kind == "statement")
    pieces = (_PIECE_OR_NAME.finditer(source, start, end) for _, start, end in statements)
    words = (piece[0].strip("'\"") for each in pieces for piece in each)
    return " ".join(filter(str.isidentifier, words))


def places_of_names(source: str) -> set[tuple[int, int]]:
    """Find the variables and keywords: the words outside strings, comments and magics."""
    statements = (part for part in parts_of(source) if part.kind == "statement")
    pieces = (_PIECE_OR_NAME.finditer(source, start, end) for _, start, end in statements)
    return {piece.span() for each in pieces for piece in each if piece["name"]}
