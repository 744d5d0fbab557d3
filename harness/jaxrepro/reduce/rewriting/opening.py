"""What a script does before anything else: the variables that it sets, and its libraries."""

import ast
import re
import sys

from jaxrepro.reduce.rewriting.trees import Definition
from jaxrepro.system.processes.warm import Preload

_LOAD_WHOLE = ("jax", "numpy")
_CHANGES_IMPORTS = re.compile(r"environ|putenv|sys\.(path|modules)")  # XLA reads its flags later


def _setting(statement: ast.stmt) -> tuple[str, str] | None:
    match statement:
        case ast.Assign([ast.Subscript(place, ast.Constant(str(name)))], ast.Constant(str(value))):
            return (name, value) if ast.unparse(place) == "os.environ" else None
        case ast.Expr(ast.Call(function, [ast.Constant(str(name)), ast.Constant(str(value))])):
            return (name, value) if ast.unparse(function) == "os.environ.setdefault" else None
    return None


def _modules(statement: ast.Import | ast.ImportFrom) -> list[str]:
    """List the modules that an import may load. A name after `from` may be one too."""
    if isinstance(statement, ast.Import):
        return [alias.name for alias in statement.names]
    return [str(statement.module), *(f"{statement.module}.{a.name}" for a in statement.names)]


def preload_of(text: str) -> Preload | None:
    """Choose what to import ahead. Few kinds are best, since each needs a process of its own."""
    variables, modules = dict[str, str](), set[str]()
    for statement in ast.parse(text).body:
        if isinstance(statement, ast.Import | ast.ImportFrom):
            for name in _modules(statement):
                if (top := name.partition(".")[0]) not in sys.stdlib_module_names:
                    modules.add(top if top in _LOAD_WHOLE else name)
        elif _CHANGES_IMPORTS.search(code := ast.unparse(statement)) and "XLA_FLAGS" not in code:
            if not modules and (setting := _setting(statement)):
                variables.update([setting])
            elif not isinstance(statement, Definition):
                break
    modules -= {"numpy"} if "jax" in modules else set()
    return Preload(tuple(variables.items()), tuple(sorted(modules))) if modules else None
