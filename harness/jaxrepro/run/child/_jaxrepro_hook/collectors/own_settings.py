"""Say which XLA flags, JAX_ variables and options the program has, and leave out those asked."""

from __future__ import annotations

import os
import sys

from ..core import after_jax_import, tell
from ..internals import if_it_fits
from ..whose import is_users

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_left_out = os.environ.get("JAXREPRO_WITHOUT", "").split()
_added_by_us = os.environ.get("JAXREPRO_XLA_FLAGS", "").split()


def _watch_variables() -> None:
    environment = type(os.environ)
    assign: Any = environment.__setitem__

    def set_variable(self: Any, name: Any, value: Any) -> None:
        if name == "XLA_FLAGS":
            value = " ".join(flag for flag in value.split() if flag not in _left_out)
            own = [flag for flag in value.split() if flag not in _added_by_us]
            tell(**{f"setting {flag}": "" for flag in own if flag.startswith("--")})
        elif name in _left_out:
            self.pop(name, None)
            return
        elif str(name).startswith("JAX_"):
            tell(**{f"setting {name}": value})
        assign(self, name, value)

    environment.__setitem__ = set_variable  # type: ignore[method-assign]
    for name in [name for name in os.environ if name == "XLA_FLAGS" or name.startswith("JAX_")]:
        os.environ[name] = os.environ[name]


@if_it_fits("its own options")
def _watch_options(jax: Any) -> None:
    update = jax.config.update

    def noting(name: str, val: object) -> None:
        if is_users(sys._getframe(1).f_code.co_filename):
            if name in _left_out:
                return
            tell(**{f"setting {name}": repr(val)})
        update(name, val)

    jax.config.update = noting


def start() -> None:
    _watch_variables()
    after_jax_import.append(_watch_options)
