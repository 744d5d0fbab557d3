"""Run the cells of a notebook or a bug report, which the harness has written to a JSON file."""

from __future__ import annotations

import json
import os
import re
import sys
import types
from importlib import import_module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def run_as_script(file: str, source: str, copy: str) -> None:
    """Run the source as the main module. A process that it spawns imports the copy."""
    with open(copy, "w", encoding="utf-8") as out:
        out.write(source)
    main = sys.modules["__main__"] = types.ModuleType("__main__")
    main.__file__ = copy
    exec(compile(source, file, "exec", dont_inherit=True), vars(main))


def _new_shell(errors: list[BaseException]) -> Any:
    """IPython, with no history and no windows. It notes an exception rather than showing it."""
    base = import_module("IPython.core.interactiveshell").InteractiveShell
    config = import_module("traitlets.config").Config({"HistoryManager": {"enabled": False}})

    def note(*_: object, **__: object) -> None:
        errors.extend(filter(None, sys.exc_info()[1:2]))

    base.showtraceback = base.showsyntaxerror = base.showindentationerror = note
    base.init_virtualenv = base.enable_gui = lambda *_: None
    shell = base.instance(config=config, cache_size=0)
    shell.register_magic_function(lambda line: None, "line", "matplotlib")
    return shell


def run_as_notebook(cells: list[tuple[str, str, bool]]) -> None:
    # After the environment's own packages, so that it changes none of them.
    sys.path += filter(None, [os.environ.pop("JAXREPRO_IPYTHON", "")])
    errors: list[BaseException] = []
    shell = _new_shell(errors)
    for file, source, may_raise in cells:
        shell.compile.get_code_name = lambda *_, file=file: file
        # IPython drops empty lines at the top, which would shift the numbers of the rest.
        if not source.lstrip().startswith("%%"):
            source = re.sub(r"\A\s*\n", lambda empty: "#\n" * empty[0].count("\n"), source)
        result = shell.run_cell(source)
        errors.extend(filter(None, (result.error_before_exec, result.error_in_exec)))
        if errors and not may_raise:
            raise errors[0]
        errors.clear()


def main() -> None:
    _, given, *sys.argv = sys.argv
    with open(given, encoding="utf-8") as file:
        document = json.load(file)
    if document["is_notebook"]:
        run_as_notebook(document["cells"])
    else:
        name, source, _ = document["cells"][0]
        run_as_script(name, source, os.path.join(os.path.dirname(given), "report.py"))


if __name__ == "__main__":
    main()
