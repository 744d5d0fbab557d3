"""What collectors share: the run's log files, and the moment when jax has been imported."""

from __future__ import annotations

import fcntl
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

FOLDER = os.environ.get("JAXREPRO_RUN_DIR", "")
SKIP_STATUS = 77
HIGH_DESCRIPTOR = 500
after_jax_import: list[Callable[[ModuleType], None]] = []


def open_log(suffix: str) -> int:
    """Open this process's log of one kind, for appending."""
    flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND
    return os.open(os.path.join(FOLDER, f"{os.getpid()}.{suffix}"), flags, 0o600)


def open_lasting_log(suffix: str) -> int:
    """Open a log on a high descriptor, where a script that closes and reuses them is not hit."""
    low = open_log(suffix)
    try:
        high = fcntl.fcntl(low, fcntl.F_DUPFD_CLOEXEC, HIGH_DESCRIPTOR)
    except OSError:
        return low
    os.close(low)
    return high


def log_line(suffix: str, line: str) -> None:
    """Add a line to this process's log of one kind."""
    try:
        log = open_log(suffix)
        os.write(log, line.encode() + b"\n")
        os.close(log)
    except OSError:
        pass  # never break the script over a note


def tell(**facts: object) -> None:
    """Pass facts to the harness. A later value replaces an earlier one of the same name."""
    log_line("events", ascii(facts))


def now_and_in_each_fork(action: Callable[[], None]) -> None:
    action()
    os.register_at_fork(after_in_child=action)


def _on_jax_import(jax: ModuleType) -> None:
    tell(jax_file=jax.__file__)
    for action in after_jax_import:
        action(jax)


class _ImportWatcher:
    """Waits for the script's own import: an earlier one would defeat the variables it sets."""

    def __init__(self, name: str, action: Callable[[ModuleType], None]) -> None:
        self._name, self._action, self._is_looking = name, action, False

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name != self._name or self._is_looking:
            return None
        self._is_looking = True  # another watcher of the same module asks this one in turn
        try:
            finders = (each for each in sys.meta_path if hasattr(each, "find_spec"))
            spec = next(filter(None, (f.find_spec(name, path, target) for f in finders)), None)
        finally:
            self._is_looking = False
        if spec is not None and spec.loader is not None:
            self._wrap(spec.loader)
        return spec

    def _wrap(self, loader: Any) -> None:
        execute = loader.exec_module

        def exec_module(module: ModuleType) -> None:
            execute(module)
            if module.__name__ == self._name and self in sys.meta_path:
                sys.meta_path.remove(self)
                self._action(module)

        loader.exec_module = exec_module


def after_import(name: str, action: Callable[[ModuleType], None]) -> None:
    if name in sys.modules:  # as in a fork of a warm keeper
        action(sys.modules[name])
    else:
        sys.meta_path.insert(0, _ImportWatcher(name, action))


def start_collectors() -> None:
    """Call `start()` in each collector that the harness asked for."""
    for name in os.environ.get("JAXREPRO_COLLECTORS", "").split():
        __import__(f"_jaxrepro_hook.collectors.{name}", fromlist=["start"]).start()
    after_import("jax", _on_jax_import)
