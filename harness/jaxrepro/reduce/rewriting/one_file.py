"""Join a program and its own modules into one file."""

import ast
import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from jaxrepro.programs.source import parse, read_source
from jaxrepro.reduce.rewriting.names import bound_in, name_from, outer_names, renaming, unused_name
from jaxrepro.reduce.rewriting.trees import (
    Definition,
    Import,
    all_statements,
    is_main_guard,
    rewritten,
    with_fields,
)
from jaxrepro.system.errors import UsageError

MAX_MODULES = 200
MAIN = "__main__"


class Meaning(NamedTuple):
    """What an imported name stands for: one of the program's modules, or a name in one."""

    module: str
    name: str | None = None


@dataclass
class _Module:
    name: str
    package: str
    file: Path
    source: str
    tree: ast.Module
    imported: dict[str, Meaning] = field(default_factory=dict)  # from the program's other modules
    new_names: dict[str, str] = field(default_factory=dict)
    # For each import: the modules that it loads first, and what is left of it.
    imports: dict[ast.stmt, tuple[list[str], list[ast.alias]]] = field(default_factory=dict)

    @property
    def own_names(self) -> set[str]:
        return bound_in(self.tree) - self.imported.keys() - {"*"}

    def from_library(self, name: str) -> str | None:
        """Say where the name comes from, if it is imported from a library."""
        for statement, (_, aliases) in self.imports.items():
            for alias in (each for each in aliases if name_from(each) == name):
                return f"{getattr(statement, 'module', '')} {alias.name if alias.asname else name}"
        return None


def _with_parents(name: str) -> list[str]:
    parts = name.split(".")
    return [".".join(parts[:count]) for count in range(1, len(parts) + 1)]


class Joined:
    """`folders` are those in which the program's own modules may be.

    A plain folder that is named like one of `libraries` is passed over, as Python does.
    """

    def __init__(
        self,
        source: str,
        file: Path,
        package: str,
        folders: Sequence[Path],
        libraries: Collection[str] = (),
    ) -> None:
        self._libraries = libraries
        self._folders, self.modules = folders, dict[str, _Module]()
        self._first = self._load(*_with_parents(package)) if package else []
        self._read(MAIN, package, file, source)
        self._choose_names()

    def _file_of(self, name: str) -> Path | None:
        places = [folder.joinpath(*name.split(".")) for folder in self._folders]
        files = (f for place in places for f in (place / "__init__.py", Path(f"{place}.py")))
        with_code = (place for place in places if any(place.glob("*.py")))
        top = name.partition(".")[0]
        if top in self._libraries and not (name != top and self._file_of(top)):
            return next(filter(os.path.isfile, files), None) if name == top else None
        return next(filter(os.path.isfile, files), None) or next(with_code, None)

    def _load(self, *names: str) -> list[str]:
        """Load these modules, and give those that were not loaded yet."""
        new = []
        for name in names:
            if name not in self.modules and (file := self._file_of(name)):
                is_package = file.is_dir() or file.name == "__init__.py"
                package = name if is_package else name.rpartition(".")[0]
                self._read(name, package, file, "" if file.is_dir() else read_source(file))
                new.append(name)
        return new

    def _read(self, name: str, package: str, file: Path, source: str) -> None:
        if len(self.modules) >= MAX_MODULES:
            raise UsageError(
                f"The program has more than {MAX_MODULES} modules of its own, the limit.",
                "Write a script that imports only the part that fails, and reduce that.",
            )
        if (tree := parse(source)) is None:
            raise UsageError(
                f"{os.path.relpath(file)} is not Python that jaxrepro's own interpreter can parse.",
                "Correct it, or install jaxrepro with a Python as new as the program's.",
            )
        module = self.modules[name] = _Module(name, package, file, source, rewritten(tree, {}))
        for statement in all_statements(module.tree):
            if isinstance(statement, ast.Import):
                module.imports[statement] = self._plain_import(module, statement)
            elif isinstance(statement, ast.ImportFrom):
                module.imports[statement] = self._from_import(module, statement)

    def _plain_import(self, module: _Module, node: ast.Import) -> tuple[list[str], list[ast.alias]]:
        own = [alias for alias in node.names if self._file_of(alias.name)]
        for alias in own:
            module.imported[name_from(alias)] = Meaning(
                alias.name if alias.asname else name_from(alias)
            )
        loaded = self._load(*(name for alias in own for name in _with_parents(alias.name)))
        return loaded, [alias for alias in node.names if alias not in own]

    def _from_import(
        self, module: _Module, node: ast.ImportFrom
    ) -> tuple[list[str], list[ast.alias]]:
        base = module.package.rsplit(".", node.level - 1)[0] if node.level else ""
        source = ".".join(filter(None, (base, node.module)))
        if not (source and self._file_of(source)):
            return [], node.names
        loaded = self._load(*_with_parents(source))
        for alias in node.names:
            known = self.modules[source]
            if alias.name == "*":
                public = (n for n in {*known.own_names, *known.imported} if not n.startswith("_"))
                module.imported |= {name: Meaning(source, name) for name in public}
            else:
                loaded += self._load(f"{source}.{alias.name}")
                module.imported[name_from(alias)] = Meaning(source, alias.name)
        return loaded, []

    def _followed(self, meaning: Meaning, seen: tuple[Meaning, ...] = ()) -> Meaning:
        """Through the modules that only pass the name on."""
        if meaning.name is None:
            return meaning
        module, inner = self.modules[meaning.module], f"{meaning.module}.{meaning.name}"
        if meaning.name in module.imported and meaning not in seen:
            return self._followed(module.imported[meaning.name], (*seen, meaning))
        is_a_module = inner in self.modules and meaning.name not in module.own_names
        return Meaning(inner) if is_a_module else meaning

    def _choose_names(self) -> None:
        """Rename each name that another module has a use of its own for."""
        taken: dict[str, str | None] = {}  # each with the library that it is imported from
        inner = {m.name: _inner_names(m.tree) for m in self.modules.values()}
        for module in sorted(self.modules.values(), key=lambda each: each.name != MAIN):
            elsewhere = set[str]().union(*(v for k, v in inner.items() if k != module.name))
            for name in sorted(module.own_names):
                library, new = module.from_library(name), name
                is_shared = library and taken.get(name, library) == library
                if module.name != MAIN and not is_shared and name in {*taken, *elsewhere}:
                    wanted = f"{module.name.rpartition('.')[2]}_{name}"
                    new = module.new_names[name] = unused_name(wanted, {*taken, *elsewhere})
                taken[new] = library

    def _references(self, module: _Module) -> Iterator[tuple[ast.AST, ast.AST]]:
        """What must change for the module's uses of other modules, and of its own name and file."""
        nodes = list(ast.walk(module.tree))
        owners = {node.value: node for node in nodes if isinstance(node, ast.Attribute)}
        for name in _names_past_imports(module):
            node: ast.expr = name
            if name.id == "__file__":
                yield name, ast.Constant(os.path.relpath(module.file))
            elif name.id == "__name__" and module.name != MAIN:
                yield name, ast.Constant(module.name)
            elif name.id in module.imported:
                meaning = self._followed(module.imported[name.id])
                while meaning.name is None and node in owners:
                    node = (attribute := owners[node])
                    meaning = self._followed(Meaning(meaning.module, attribute.attr))
                if meaning.name is not None:
                    new_name = self.modules[meaning.module].new_names.get(
                        meaning.name, meaning.name
                    )
                    yield node, ast.Name(new_name, getattr(node, "ctx", ast.Load()))

    def _body_of(self, name: str) -> list[ast.stmt]:
        module = self.modules[name]
        changes = {**renaming(module.tree.body, module.new_names), **dict(self._references(module))}
        for statement, (_, left) in module.imports.items():
            changes[statement] = [with_fields(statement, names=left)] * bool(left)
        body = []
        for top in module.tree.body:
            if name == MAIN or not is_main_guard(top):
                imports = (module.imports.get(each) for each in (top, *all_statements(top)))
                loaded = (each for found in imports if found for each in found[0])
                body += [statement for each in loaded for statement in self._body_of(each)]
                body += rewritten(ast.Module([top], []), changes).body
        return body

    @property
    def body(self) -> list[ast.stmt]:
        """Each module's code stands where it was first imported."""
        return in_order([each for name in (*self._first, MAIN) for each in self._body_of(name)])


def in_order(whole: list[ast.stmt]) -> list[ast.stmt]:
    """List each import once, with those from `__future__` first."""
    once = {ast.unparse(s) if isinstance(s, Import) else s: s for s in reversed(whole)}
    kept = set(once.values())
    return sorted((s for s in whole if s in kept), key=lambda s: not is_future_import(s))


def is_future_import(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.ImportFrom) and statement.module == "__future__"


def _names_past_imports(module: _Module) -> list[ast.Name]:
    """List a module's global names, and those that a function imports from another module."""
    found = outer_names(module.tree.body)
    for scope in (s for s in all_statements(module.tree) if isinstance(s, Definition)):
        own = (s for s in all_statements(scope, into_definitions=False) if isinstance(s, Import))
        imported = {name_from(alias) for statement in own for alias in statement.names}
        found += [name for name in outer_names(scope.body) if name.id in imported]
    return found


def _inner_names(tree: ast.Module) -> set[str]:
    """List the names that the functions bind, which would hide a global of the same name."""
    nodes = list(ast.walk(tree))
    stored = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    defined = {
        node.name for node in nodes if isinstance(node, ast.FunctionDef) and node not in tree.body
    }
    return stored | defined | {node.arg for node in nodes if isinstance(node, ast.arg)}
