"""Read a Jupyter notebook."""

import json
import re
import warnings
from pathlib import Path
from typing import Any

from jaxrepro.programs.document import Cell, Document, Installs
from jaxrepro.programs.source import read_bytes, saved_text
from jaxrepro.system.errors import UsageError
from jaxrepro.system.units import MIB

MAX_NOTEBOOK = 200 * MIB  # it holds its pictures too
_CELL_FILE = re.compile(r"(.+)\[cell (\d+)\]", re.DOTALL)
# These only wrap a cell, and would hide its lines from a stack.
_WRAPPER = re.compile(
    r"\A(?P<before>(?:\s|#[^\n]*\n)*+)%%(?:(?:time|prun|capture(?: +--\S+)*)[ \t]*(?:#.*)?"
    r"|timeit\b(?: +-(?:[nrpv] ?\w+|\w+))* *(?P<setup>.*))$",
    re.MULTILINE,
)


def cell_file(path: Path, cell: Cell) -> str:
    """The name by which stacks know the cell."""
    return str(path) if cell.number is None else f"{path}[cell {cell.number}]"


def split_cell_file(file: str) -> tuple[str, int | None]:
    named = _CELL_FILE.fullmatch(file)
    return (named[1], int(named[2])) if named else (file, None)


def _all_cells(path: Path) -> list[Any]:
    import nbformat  # slow to import

    text = saved_text(read_bytes(path, MAX_NOTEBOOK))
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            notebook = nbformat.reads(text, as_version=4)  # type: ignore[no-untyped-call]
        language = notebook.metadata.get("kernelspec", {}).get("language") or "python"
        cells = [(each.cell_type, each.source + "", each.metadata) for each in notebook.cells]
    except (ValueError, LookupError, AttributeError, TypeError, nbformat.ValidationError) as error:
        why = error.__cause__ if isinstance(error.__cause__, json.JSONDecodeError) else "bad layout"
        raise UsageError(
            f"{path} is not a whole notebook ({why}).", "Open it in Jupyter, and save it again."
        ) from None
    if not str(language).lower().startswith("python"):
        raise UsageError(f"{path} is a notebook in {language}.", "Only Python can be run.")
    return cells


def _plain_newlines(source: str) -> str:
    return source.replace("\r\n", "\n")


def unwrapped(code: str) -> str:
    """Take away the magics that only time a cell. The statement after %%timeit sets it up."""
    while (plain := _WRAPPER.sub(lambda m: m["before"] + (m["setup"] or "#"), code)) != code:
        code = plain
    return code


def read_notebook(path: Path) -> Document:
    installs, cells = Installs(), []
    for number, (kind, source, metadata) in enumerate(_all_cells(path), start=1):
        tags = metadata.get("tags") or ()
        if kind == "code" and source.strip() and "skip-execution" not in tags:
            code = unwrapped(installs.taken_from(_plain_newlines(source)))
            cells.append(Cell(number, code, "raises-exception" in tags))
    if not cells:
        raise UsageError(f"{path} has no code to run.", "Name a notebook with a code cell.")
    return Document(tuple(cells), installs.facts())


def lines_of_cell(path: Path, number: int) -> list[str]:
    return _plain_newlines(_all_cells(path)[number - 1][1]).split("\n")
