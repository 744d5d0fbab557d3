"""Find the secrets in source code by its syntax.

Each statement is parsed on its own, so a magic or a syntax error elsewhere hides nothing. What
cannot be parsed is read as text, and so are comments and the insides of strings.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from jaxrepro.programs.logical_lines import parts_of
from jaxrepro.programs.source import parse
from jaxrepro.run.privacy.credentials import MENTION, is_credential
from jaxrepro.run.privacy.given_values import given_values, parts_of_value
from jaxrepro.run.privacy.secrets import Span
from jaxrepro.run.privacy.text_secrets import named_secrets

_HOLE = "{}"  # in a joined text, for what is only known when the program runs
_FRAGMENT = re.compile(r"\s*+(?:(?:Bearer|Basic|[Tt]oken) )?((?:[^{]|\{(?!\}))*+)(?:\{\})?")
_ASSIGNS = re.compile(r"(\w++)[ \t]*+(?::[^=\n]{1,60}+)?=(?!=)")
_DEFINES = re.compile(r"(?:async +)?def +(\w+)")
_NEEDS_CONTEXT = re.compile(r"\A(?:@|elif\b)")
_QUOTES = re.compile(r"[A-Za-z]*(\"\"\"|'''|\"|')")


class Found(NamedTuple):
    value: str
    places: tuple[Span, ...]  # several, if it is joined from several strings


@dataclass
class _Statement:
    text: str
    start: int

    @cached_property
    def tree(self) -> ast.Module | None:
        """The stand-ins keep each character in its place."""
        text = _NEEDS_CONTEXT.sub(lambda word: "+" if word[0] == "@" else "if  ", self.text)
        text = text.replace("\r", " ")
        try:
            return parse(text) or parse(f"{text}\n pass")
        except MemoryError:  # the parser's way to say that it is nested too deeply
            return None

    def span_of(self, node: ast.expr) -> Span:
        def offset(line: int, column: int) -> int:
            start, before = self._line_starts[line - 1], column
            if not self.text.isascii():  # columns count bytes
                before = len(self.text[start : start + column].encode()[:column].decode())
            return start + before

        end = offset(node.end_lineno or node.lineno, node.end_col_offset or 0)
        return offset(node.lineno, node.col_offset), end

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(newline.end() for newline in re.finditer("\n", self.text))]

    def place_of(self, piece: "_Piece", start: int, end: int) -> Span:
        """Find that part of the piece, or its whole literal if the source spells it otherwise."""
        assert piece.literal
        low, high = self.span_of(piece.literal)
        if not (quotes := _QUOTES.match(self.text, low)):  # Python 3.11, inside an f-string
            return self.start + low, self.start + high
        if (at := self.text.find(piece.text, quotes.end(), high)) >= 0:
            return self.start + at + start, self.start + at + end
        return self.start + quotes.end(), self.start + high - len(quotes[1])


class _Piece(NamedTuple):
    text: str
    literal: ast.expr | None = None


def _terms(value: ast.expr) -> Iterator[ast.expr]:
    pending = [value]
    while pending:
        match pending.pop():
            case ast.BinOp(left, ast.Add(), right):
                pending += [right, left]
            case term:
                yield term


def _pieces(value: ast.expr) -> Iterator[_Piece]:
    """Give the pieces of a text that `+` and f-strings make."""
    for term in _terms(value):
        for part in term.values if isinstance(term, ast.JoinedStr) else [term]:
            match part:
                case ast.Constant(str(text)):
                    yield _Piece(text, term)
                case ast.Constant(bytes(data)):
                    yield _Piece(data.decode("latin-1"), term)
                case _:
                    yield _Piece(_HOLE)


def _texts_in(tree: ast.AST) -> Iterator[list[_Piece]]:
    pending = [tree]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.expr):
            yield list(_pieces(node))
        for term in _terms(node) if isinstance(node, ast.expr) else [node]:
            pending += (n for n in ast.iter_child_nodes(term) if not _is_in_f_string(n, term))


def _is_in_f_string(node: ast.AST, parent: ast.AST) -> bool:
    return isinstance(node, ast.Constant) and isinstance(parent, ast.JoinedStr)


def _joined(pieces: Iterable[_Piece]) -> str:
    return "".join(piece.text for piece in pieces)


def _found(statement: _Statement, pieces: list[_Piece], span: Span) -> Found:
    places, at = [], 0
    for piece in pieces:
        start, end = max(span[0] - at, 0), min(span[1] - at, len(piece.text))
        if piece.literal and start < end:
            places.append(statement.place_of(piece, start, end))
        at += len(piece.text)
    return Found(_joined(pieces)[span[0] : span[1]], tuple(places))


class _Finder:
    def __init__(self, source: str) -> None:
        self._source, self._parts = source, list(parts_of(source))
        self._assignments = defaultdict[str, list[_Statement]](list)
        self._followed: set[tuple[str, str]] = set()
        for kind, start, end in self._parts:
            if kind == "statement" and (assigns := _ASSIGNS.match(source, start, end)):
                self._assignments[assigns[1]].append(_Statement(source[start:end], start))

    def secrets(self) -> Iterator[Found]:
        function = ""
        for kind, start, end in self._parts:
            text = self._source[start:end]
            if defines := _DEFINES.match(text):
                function = defines[1]
            if not MENTION.search((function + text if text.startswith("return") else text).lower()):
                continue
            statement = _Statement(text, start)
            if kind == "statement" and statement.tree:
                yield from self._in_code(statement, statement.tree, function)
            else:
                for low, high in self._in_text(text):
                    yield Found(text[low:high], ((start + low, start + high),))

    def _in_text(self, text: str) -> Iterator[Span]:
        """Find the secrets inside a string or a comment.

        A variable of the program, as in code that is commented out, is no secret.
        """
        return (span for span in named_secrets(text) if text[slice(*span)] not in self._assignments)

    def _in_code(self, statement: _Statement, tree: ast.AST, function: str) -> Iterator[Found]:
        for name, value in given_values(tree, function):
            if MENTION.search(name.lower()):
                yield from self._given_to(name, value, statement)
        for pieces in _texts_in(tree):
            yield from (_found(statement, pieces, span) for span in self._in_text(_joined(pieces)))

    def _given_to(self, name: str, value: ast.expr, statement: _Statement) -> Iterator[Found]:
        pending = [(value, statement)]
        while pending:
            value, statement = pending.pop()
            pieces = list(_pieces(value))
            for fragment in _FRAGMENT.finditer(_joined(pieces)):
                if is_credential(name, text := fragment[1].rstrip()):
                    start = fragment.start(1)
                    yield _found(statement, pieces, (start, start + len(text)))
            for term in _terms(value):
                pending += [(part, statement) for part in parts_of_value(term)]
                if isinstance(term, ast.Name) and (name, term.id) not in self._followed:
                    self._followed.add((name, term.id))
                    pending += self._only_value_of(term.id)

    def _only_value_of(self, variable: str) -> Iterator[tuple[ast.expr, _Statement]]:
        match self._assignments.get(variable):
            case [statement] if statement.tree:
                first = statement.tree.body[0]
                if isinstance(first, ast.Assign | ast.AnnAssign) and first.value:
                    yield first.value, statement


def secrets_in(source: str) -> list[Found]:
    return list(_Finder(source).secrets())
