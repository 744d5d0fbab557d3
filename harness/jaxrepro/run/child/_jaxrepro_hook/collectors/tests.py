"""Have pytest load our plugin, which reports each test."""

from __future__ import annotations

import os

from ..core import after_import

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def _load_with_the_others(config: Any) -> None:
    """PYTEST_PLUGINS would do, but also reach processes that cannot import us."""
    manager = config.PytestPluginManager
    load_those_named = manager.consider_env

    def consider_env(self: Any) -> None:
        load_those_named(self)
        if "PYTEST_CURRENT_TEST" not in os.environ:  # a pytest that a test starts is part of it
            self.import_plugin("_jaxrepro_hook.pytest_plugin")

    manager.consider_env = consider_env


def start() -> None:
    after_import("_pytest.config", _load_with_the_others)
