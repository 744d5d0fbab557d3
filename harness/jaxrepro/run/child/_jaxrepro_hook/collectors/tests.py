"""Have pytest load our plugin, which reports each test."""

from __future__ import annotations

import os

from ..core import after_import

PLUGIN, VARIABLE = "_jaxrepro_hook.pytest_plugin", "PYTEST_PLUGINS"


def _name_the_plugin(_: object) -> None:
    os.environ[VARIABLE] = ",".join(filter(None, (os.environ.get(VARIABLE), PLUGIN)))


def withdraw() -> None:
    """Put the variable back, since a process that a test starts may not be able to import us."""
    others = [name for name in os.environ.pop(VARIABLE, "").split(",") if name not in ("", PLUGIN)]
    if others:
        os.environ[VARIABLE] = ",".join(others)


def start() -> None:
    if "PYTEST_CURRENT_TEST" not in os.environ:  # a pytest that a test starts is part of that test
        after_import("_pytest.main", _name_the_plugin)
