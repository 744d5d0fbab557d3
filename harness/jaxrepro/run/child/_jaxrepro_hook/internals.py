"""Reach into jax's private modules, which any release may change."""

from __future__ import annotations

import contextlib
import functools
import re
from importlib import import_module

from .core import tell

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any


@contextlib.contextmanager
def if_it_fits(what: str) -> Iterator[None]:
    """Turn an error of ours into a note that `what` could not be seen.

    The program never meets it.
    """
    try:
        yield
    except Exception as error:
        tell(**{f"unfit {what}": f"{type(error).__name__}: {error}"[:200]})


def wrap(module: str, path: str, wrapper: Callable[..., Any]) -> None:
    """Call `wrapper(original, ...)` in place of a function or method of `jax._src.MODULE`."""
    *owners, name = path.split(".")
    owner = functools.reduce(getattr, owners, import_module(f"jax._src.{module}"))
    original = getattr(owner, name)
    setattr(owner, name, lambda *args, **keywords: wrapper(original, *args, **keywords))


def wrap_calls(wrapper: Callable[..., Any], is_wanted: Callable[[Any], bool]) -> None:
    """Wrap each execution. Later calls bypass Python, unless the executable is still wanted."""

    def fast_path(original: Any, executable: Any, *args: Any, **keywords: Any) -> Any:
        return None if is_wanted(executable) else original(executable, *args, **keywords)

    wrap("interpreters.pxla", "ExecuteReplicated.__call__", wrapper)
    wrap("pjit", "_get_fastpath_data", fast_path)
    for name in dir(import_module("jax._src.interpreters.pxla").MeshExecutable):
        if name.startswith("create_cpp_call"):
            wrap("interpreters.pxla", f"MeshExecutable.{name}", fast_path)


def plain_name(name: object) -> str:
    """Give `step` for any of the forms, such as `jit(step)` and `jit_step`, that releases use."""
    inner = re.sub(r"^(\w+\()+|\)+$", "", str(name))
    return inner if inner != name else re.sub(r"^(p?jit|pmap)_", "", inner)


def name_of(module: Any) -> str:
    return plain_name(str(module.operation.attributes["sym_name"]).strip('"'))
