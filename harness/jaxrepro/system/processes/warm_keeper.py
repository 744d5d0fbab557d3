"""A keeper that imports libraries once, and then runs script after script in forks of itself.

It is run as a file by the Python under test. A fork is like a fresh process in most ways but not in
all, so its runs only screen.
"""

from __future__ import annotations

import contextlib
import gc
import importlib
import json
import os
import runpy
import signal
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jaxrepro.system.processes import keeper
else:
    import keeper

    del sys.modules["keeper"], sys.path[0]


def _import_ahead(modules: list[str]) -> set[str]:
    """Import the modules, and give the packages that this loaded."""
    before = set(sys.modules)
    for name in modules:
        with contextlib.suppress(ImportError):  # it is no module, or it is on the run's own path
            importlib.import_module(name)
    gc.freeze()  # so that no fork copies the pages of these objects
    return {name for name in sys.modules.keys() - before if "." not in name}


def _can_fork() -> bool:
    """Whether no other thread runs. OpenBLAS ends its own at the first fork."""
    if not (child := os.fork()):
        os._exit(0)
    os.waitpid(child, 0)
    return len(os.listdir("/proc/self/task")) == 1


def _run_as_if_fresh(argv: list[str], env: dict[str, str], loaded: set[str]) -> None:
    os.environ.update(env)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if random := sys.modules.get("numpy.random"):
        random.seed()
    if tempfile := sys.modules.get("tempfile"):
        vars(tempfile)["tempdir"] = None
    sys.argv[:] = argv[argv.index("--") + 1 :]
    script = os.path.abspath(sys.argv[0])
    hook, *others = env["PYTHONPATH"].split(os.pathsep)
    sys.path.insert(0, hook)
    core = importlib.import_module("_jaxrepro_hook.core")
    core.start_collectors()
    core.tell(**{f"import {name}": True for name in loaded})
    sys.path[:1] = [os.path.dirname(script), *others]
    runpy.run_path(script, run_name="__main__")


def main(modules: list[str], report: int) -> None:
    loaded = _import_ahead(modules)
    keeper.send(report, {"is_ready": _can_fork()})
    while True:
        argv, env, cwd, scratch, plan = keeper.next_order()
        if keeper.fork_and_keep(cwd, scratch, plan, report):
            os.close(report)
            return _run_as_if_fresh(argv, env, loaded)


if __name__ == "__main__":
    main(json.loads(sys.argv[1]), int(sys.argv[2]))
