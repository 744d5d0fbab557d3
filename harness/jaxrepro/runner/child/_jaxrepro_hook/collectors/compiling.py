"""Say which computation is being compiled, in case that never ends."""

from __future__ import annotations

from ..core import after_jax_import, tell
from ..internals import if_it_fits, name_of, wrap

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def _named(original: Any, backend: Any, module: Any, *args: Any, **keywords: Any) -> Any:
    with if_it_fits("modules"):
        tell(compiling=f"jit({name_of(module)})")
    return original(backend, module, *args, **keywords)


@if_it_fits("modules")
def _watch(_: object) -> None:
    wrap("compiler", "compile_or_get_cached", _named)


def start() -> None:
    after_jax_import.append(_watch)
