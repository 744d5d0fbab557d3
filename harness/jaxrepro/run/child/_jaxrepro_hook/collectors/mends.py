"""Let a program use a name or a keyword that a library has removed, by the library's own advice.

A mend does nothing where the old name still works.
"""

from __future__ import annotations

import ast
import contextlib
import difflib
import functools
import inspect
import os
import pkgutil

from ..core import after_import

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def _put_back(name: str, others: list[str], module: Any) -> None:
    own = vars(module).get("__getattr__")

    def look_up(asked: str) -> Any:
        try:
            if own:
                return own(asked)
            raise AttributeError(f"module {module.__name__!r} has no attribute {asked!r}")
        except AttributeError:
            for other in others if asked == name else ():
                with contextlib.suppress(AttributeError, ImportError):
                    return pkgutil.resolve_name(other)
            raise

    module.__getattr__ = look_up


def _rename_keywords(name: str, words: list[str], module: Any) -> None:
    """Give a keyword that is gone to the parameter most like it, of those that the advice names."""
    try:
        function = getattr(module, name)
        parameters = inspect.signature(function).parameters
    except (AttributeError, TypeError, ValueError):
        return

    @functools.wraps(function)
    def renaming(*args: Any, **keywords: Any) -> Any:
        for old in [each for each in keywords if each in words and each not in parameters]:
            free = [p for p in list(parameters)[len(args) :] if p in words and p not in keywords]
            for new in difflib.get_close_matches(old, free, n=1, cutoff=0):
                keywords[new] = keywords.pop(old)
        return function(*args, **keywords)

    setattr(module, name, renaming)


def start() -> None:
    for path, is_of_keywords, advised in ast.literal_eval(os.environ["JAXREPRO_MENDS"]):
        module, _, name = path.rpartition(".")
        mend = _rename_keywords if is_of_keywords else _put_back
        after_import(module, functools.partial(mend, name, advised))
