"""What a program imports, as far as its text shows, and a fingerprint of its own code."""

import ast
import contextlib
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from jaxrepro.programs.source import code_of, parse, read_source
from jaxrepro.system.errors import UsageError
from jaxrepro.system.hashing import digest

MAX_NEIGHBOURS = 2000
_IMPORT_LINE = re.compile(r"^[ \t]*(?:import +(\w+)|from +(\w+)[\w.]* +import\b)", re.MULTILINE)


def _imports_under(nodes: Iterable[ast.AST], *, optional: bool) -> Iterator[str]:
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module
        elif isinstance(node, ast.stmt | ast.ExceptHandler | ast.match_case):
            for_types = isinstance(node, ast.If) and "TYPE_CHECKING" in ast.unparse(node.test)
            if optional or not (for_types or (isinstance(node, ast.Try) and node.handlers)):
                yield from _imports_under(ast.iter_child_nodes(node), optional=optional)


def top_level_imports(source: str, *, optional: bool = True) -> set[str]:
    """List the top-level modules that the source imports.

    Without `optional`, not those that it can do without: in a `try`, or for types only.
    """
    if (tree := parse(source)) is None:  # it has magics, or syntax that is newer than our Python
        return {one or other for one, other in _IMPORT_LINE.findall(source)}
    return {name.partition(".")[0] for name in _imports_under(tree.body, optional=optional)}


def own_modules(
    names: Iterable[str], folders: Sequence[Path], never: Iterable[str] = ()
) -> dict[Path, str]:
    """The sources in these folders that importing the names may lead to."""
    found: dict[Path, str] = {}
    seen = set(never)
    pending = set(names) - seen
    while pending:
        seen.add(top := min(pending))
        for folder in folders:
            for file in [folder / f"{top}.py", *sorted((folder / top).rglob("*.py"))]:
                if len(found) < MAX_NEIGHBOURS and file.is_file():
                    with contextlib.suppress(UsageError):
                        found[file] = text = read_source(file)
                        pending |= top_level_imports(text)
        pending -= seen
    return found


def neighbours(path: Path, source: str) -> dict[str, str]:
    """The sources of the modules beside the script that it imports, directly or not."""
    folder = path.resolve().parent
    found = own_modules(top_level_imports(source), [folder])
    return {str(file.relative_to(folder)): text for file, text in found.items()}


def fingerprint(path: Path, source: str) -> str:
    """Changes when the script's code does, or that of a neighbour which it imports."""
    return digest(
        code_of(source), {name: digest(text) for name, text in neighbours(path, source).items()}
    )
