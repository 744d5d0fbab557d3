"""Say which packages the program imports, as it does: it may never reach its end."""

import sys

from ..core import tell

_STANDARD = getattr(sys, "stdlib_module_names", ())


class _Listener:
    """The first of all finders hears of each import, and the last of each that finds nothing."""

    def __init__(self, is_first: bool) -> None:
        self._is_first = is_first

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if "." not in name and name not in _STANDARD:
            tell(**{f"import {name}": self._is_first})


def start() -> None:
    sys.meta_path.insert(0, _Listener(True))
    sys.meta_path.append(_Listener(False))
