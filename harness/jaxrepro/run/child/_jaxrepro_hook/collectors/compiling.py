"""Leave a mark for as long as each compile lasts, in case it never ends.

The mark is a link to the module's name. A write would pass for a sign that the program advances.
"""

from __future__ import annotations

import contextlib
import itertools
import os

from ..core import FOLDER, after_jax_import
from ..internals import if_it_fits, name_of, wrap

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_numbers = itertools.count()


def _marked(original: Any, backend: Any, module: Any, *args: Any, **keywords: Any) -> Any:
    mark = os.path.join(FOLDER, f"{os.getpid()}.{next(_numbers)}.compiling")
    with if_it_fits("modules"):
        os.symlink(f"jit({name_of(module)})", mark)
    try:
        return original(backend, module, *args, **keywords)
    finally:
        with contextlib.suppress(OSError):
            os.unlink(mark)


@if_it_fits("modules")
def _watch(_: object) -> None:
    wrap("compiler", "compile_or_get_cached", _marked)


def start() -> None:
    after_jax_import.append(_watch)
