"""Tell from an exception's message that a name is missing from jax."""

import re
from typing import NamedTuple

_SURE = (
    r"module 'jax[\w.]*' has no attribute '(\w+)'",
    r"cannot import name '(\w+)' from 'jax",
    r"No module named 'jax(?:lib)?\.(?:\w+\.)*(\w+)'",
    r"\bjax\.(?:\w+\.)*(\w+) (?:was|has been|is) (?:removed|deprecated)",
)
# These also come from a bug inside jax, or from another package's function.
_POSSIBLE = (
    r"'(?:jaxlib\.[\w.]*)?(?:ArrayImpl|\w*Tracer|Device)' object has no attribute '(\w+)'",
    r"\(\) got an unexpected keyword argument '(\w+)'",
)


class Missing(NamedTuple):
    name: str
    is_sure: bool


def missing_in(message: str) -> Missing | None:
    for pattern in (*_SURE, *_POSSIBLE):
        if found := re.search(pattern, message):
            return Missing(found[1], pattern in _SURE)
    return None
