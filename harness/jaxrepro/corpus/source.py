"""A script's text: its PEP 723 block, and a fingerprint of what it does."""

import ast
import contextlib
import functools
import io
import itertools
import tokenize
import tomllib
import warnings
from pathlib import Path
from typing import Any

from jaxrepro.errors import UsageError
from jaxrepro.hashing import digest
from jaxrepro.units import MIB, format_size

MAX_SCRIPT = 16 * MIB
MAX_NEIGHBOURS = 2000
_OPENING, _CLOSING = "# /// script", "# ///"


def read_source(path: Path) -> str:
    """Decoded as Python would decode it, with plain newlines and no BOM."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_SCRIPT + 1)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.", "Check the path.") from None
    if len(data) > MAX_SCRIPT:
        raise UsageError(
            f"{path} is larger than {format_size(MAX_SCRIPT)}, the limit for a script.",
            "Move its data to another file, or run it with --command.",
        )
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
    """Those of these lines that are outside strings: an example in a docstring is not metadata."""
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
    """Raises ValueError, with the file's own line numbers."""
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
def _parse(source: str) -> ast.Module | None:
    with contextlib.suppress(SyntaxError, ValueError, RecursionError), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.parse(source)
    return None


def docstring_of(source: str) -> str:
    tree = _parse(source)
    return (ast.get_docstring(tree) or "") if tree else ""


def says_unreported(source: str) -> bool:
    about = " ".join(docstring_of(source).lower().split())
    return "know of no report" in about or "unreported" in about


def _code_of(source: str) -> str:
    """Without the metadata and the docstring: correcting those must not discard stored runs."""
    dropped: set[int] = set()
    lines = source.split("\n")
    if span := _block_span(source):
        dropped.update(range(span[0], span[1] + 1))
    if (tree := _parse(source)) and ast.get_docstring(tree) is not None:
        last = tree.body[0].end_lineno or 0
        if len(tree.body) == 1 or tree.body[1].lineno > last:
            dropped.update(range(tree.body[0].lineno - 1, last))
    return "\n".join(line for index, line in enumerate(lines) if index not in dropped).strip()


def _top_level_imports(source: str) -> set[str]:
    names: list[str | None] = []
    for node in ast.walk(_parse(source) or ast.Pass()):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names.append(node.module)
    return {name.partition(".")[0] for name in names if name}


def neighbours(path: Path, source: str) -> dict[str, str]:
    """The sources of the modules beside the script that it imports, directly or not."""
    folder = path.resolve().parent
    found: dict[str, str] = {}
    pending, seen = _top_level_imports(source), set()
    while pending:
        seen.add(top := min(pending))
        for file in [folder / f"{top}.py", *sorted((folder / top).rglob("*.py"))]:
            if len(found) < MAX_NEIGHBOURS and file.is_file():
                with contextlib.suppress(UsageError):
                    found[str(file.relative_to(folder))] = text = read_source(file)
                    pending |= _top_level_imports(text)
        pending -= seen
    return found


def imported_modules(path: Path, source: str) -> set[str]:
    return set().union(*map(_top_level_imports, (source, *neighbours(path, source).values())))


def fingerprint(path: Path, source: str) -> str:
    """Changes when the script's code does, or that of a neighbour which it imports."""
    return digest(
        _code_of(source), {name: digest(text) for name, text in neighbours(path, source).items()}
    )
