"""A script's text: how it is read, its PEP 723 block and its docstring."""

import ast
import contextlib
import functools
import io
import itertools
import json
import tokenize
import tomllib
import warnings
from pathlib import Path
from typing import Any

from jaxrepro.system.errors import UsageError
from jaxrepro.system.units import MIB, format_size

MAX_SCRIPT = 16 * MIB
_OPENING, _CLOSING = "# /// script", "# ///"


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.", "Check the path.") from None
    if len(data) > limit:
        raise UsageError(
            f"{path} is larger than {format_size(limit)}, the limit for such a file.",
            "Move its data to another file, or run it with --command.",
        )
    return data


def saved_text(data: bytes) -> str:
    """UTF-8, or UTF-16 as PowerShell writes it, with plain newlines and no BOM."""
    return io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data), "replace").read()


def read_source(path: Path) -> str:
    """Decoded as Python would decode it, with plain newlines and no BOM."""
    data = read_bytes(path, MAX_SCRIPT)
    data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    try:
        if b"\0" in data:
            raise SyntaxError
        return data.decode(tokenize.detect_encoding(io.BytesIO(data).readline)[0])
    except (SyntaxError, UnicodeDecodeError, LookupError):
        raise UsageError(
            f"{path} is not text that Python can read.", "Save it as UTF-8 and try again."
        ) from None


def _comments_among(source: str, indexes: list[int]) -> list[int]:
    """Keep the lines that are outside strings, since an example in a docstring is no metadata."""
    last = max(indexes, default=-1)
    tokens = tokenize.generate_tokens(io.StringIO(source).readline)
    try:
        so_far = itertools.takewhile(lambda token: token.start[0] - 1 <= last, tokens)
        comments = {token.start[0] - 1 for token in so_far if token.type == tokenize.COMMENT}
    except (tokenize.TokenError, SyntaxError):
        return indexes
    return [index for index in indexes if index in comments]


@functools.lru_cache(maxsize=1)
def _blocks(source: str) -> list[tuple[int, int | None]]:
    """The index of each block's opening line, and of its closing line if it has one."""
    if _OPENING not in source:
        return []
    lines, blocks = [line.rstrip() for line in source.split("\n")], []
    for opening in _comments_among(source, [i for i, line in enumerate(lines) if line == _OPENING]):
        end = None
        for index in range(opening + 1, len(lines)):
            if lines[index] == _CLOSING:
                end = index
            elif lines[index] != "#" and not lines[index].startswith("# "):
                break
        blocks.append((opening, end))
    return blocks


def unclosed_blocks(source: str) -> list[int]:
    """The lines on which they start. PEP 723 says that such blocks must be ignored."""
    return [opening + 1 for opening, end in _blocks(source) if end is None]


def _block_span(source: str) -> tuple[int, int] | None:
    closed = [(opening, end) for opening, end in _blocks(source) if end is not None]
    if len(closed) > 1:
        raise ValueError(f"a second `{_OPENING}` block starts on line {closed[1][0] + 1}")
    return closed[0] if closed else None


def script_block(source: str) -> dict[str, Any]:
    """Parse the PEP 723 block. Raises ValueError, with the file's own line numbers."""
    if (span := _block_span(source)) is None:
        return {}
    inside = source.split("\n")[span[0] + 1 : span[1]]
    return tomllib.loads("\n" * (span[0] + 1) + "\n".join(line[2:] for line in inside))


def split_off_block(source: str) -> tuple[str, str]:
    """The block's TOML, and the script without the block."""
    if (span := _block_span(source)) is None:
        return "", source
    lines = source.split("\n")
    toml = "".join(f"{line[2:]}\n" for line in lines[span[0] + 1 : span[1]])
    return toml, "\n".join(lines[: span[0]] + lines[span[1] + 1 :])


def joined_with_block(toml: str, script: str) -> str:
    block = (f"# {line}".rstrip() for line in toml.strip().split("\n"))
    return "\n".join([_OPENING, *block, _CLOSING, script.strip("\n"), ""])


@functools.lru_cache(maxsize=1)
def parse(source: str) -> ast.Module | None:
    with contextlib.suppress(SyntaxError, ValueError, RecursionError), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.parse(source)
    return None


def does_something(source: str) -> bool:
    """Whether it is a program. JSON, a list of names and much YAML also parse as Python."""
    acts = ast.Import, ast.ImportFrom, ast.Call, ast.FunctionDef, ast.Assert, ast.Raise, ast.While
    return any(isinstance(node, acts) for node in ast.walk(parse(source) or ast.Pass()))


def is_mere_data(source: str) -> bool:
    body = tree.body if (tree := parse(source)) else []
    values = [getattr(statement, "value", None) for statement in body]
    is_literal = len(body) == 1 and isinstance(body[0], ast.Expr)
    return is_literal and isinstance(values[0], ast.Dict | ast.List) and not does_something(source)


def docstring_of(source: str) -> str:
    tree = parse(source)
    return (ast.get_docstring(tree) or "") if tree else ""


def says_unreported(source: str) -> bool:
    about = " ".join(docstring_of(source).lower().split())
    return "know of no report" in about or "unreported" in about


def code_of(source: str) -> str:
    """Leave out the metadata and the docstring, so that correcting those discards no stored run."""
    dropped: set[int] = set()
    lines = source.split("\n")
    if span := _block_span(source):
        dropped.update(range(span[0], span[1] + 1))
    if (tree := parse(source)) and ast.get_docstring(tree) is not None:
        last = tree.body[0].end_lineno or 0
        if len(tree.body) == 1 or tree.body[1].lineno > last:
            dropped.update(range(tree.body[0].lineno - 1, last))
    return "\n".join(line for index, line in enumerate(lines) if index not in dropped).strip()
