"""Turn a notebook's cells into plain Python."""

import ast
import re
import textwrap
from collections.abc import Callable, Iterable

from jaxrepro.programs.document import Cell
from jaxrepro.programs.notebook import unwrapped
from jaxrepro.programs.source import parse

_MAGICS: tuple[tuple[str, str | Callable[[re.Match[str]], str]], ...] = (
    (r"%(?:time|timeit|prun)(?: +-\w ?\d*)* +(.*)", r"\1\2"),
    (r"%env +(\w+)[ =](.*)", lambda m: f"{m[1]}import os; os.environ[{m[2]!r}] = {m[3].strip()!r}"),
    (r"%cd +(.*)", lambda m: f"{m[1]}import os; os.chdir({m[2].strip()!r})"),
    (r"(?:\w+ *= *)?[%!].*|\?.*|\S+\?", r"\1pass"),
)
_RUNS_ITS_BODY = re.compile(r"(?m)^%%(?:time|prun|capture)\b.*")


def _plain(cell: Cell) -> str:
    source = unwrapped(_RUNS_ITS_BODY.sub("#", cell.source))
    source = "" if source.lstrip().startswith("%%") else source
    for pattern, plain in _MAGICS:
        if parse(source) is None:
            source = re.sub(rf"(?m)^([ \t]*)(?:{pattern})$", plain, source)
    # Showing a cell's last value waits for it, and the bug may need that.
    tree = parse(source)
    if tree and tree.body and isinstance(last := tree.body[-1], ast.Expr):
        shown = f"repr({ast.unparse(last)})"
        is_hidden = source.rstrip().endswith(";")
        source = source if is_hidden else "\n".join([*map(ast.unparse, tree.body[:-1]), shown])
    if cell.may_raise:
        return f"try:\n{textwrap.indent(source, '    ')}\nexcept Exception:\n    pass"
    return source


def plain_python(cells: Iterable[Cell]) -> str:
    """Shell commands, and magics that run no Python, are left out."""
    return "\n".join(["display = print", *map(_plain, cells)]) + "\n"
