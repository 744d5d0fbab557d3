"""Tell from an exception's message that a name is missing from jax."""

import re

_PATTERNS = (
    r"module 'jax[\w.]*' has no attribute '(\w+)'",
    r"cannot import name '(\w+)' from 'jax",
    r"No module named 'jax(?:lib)?\.(?:\w+\.)*(\w+)'",
    r"\bjax\.(?:\w+\.)*(\w+) (?:was|has been|is) (?:removed|deprecated)",
    r"'(?:jaxlib\.[\w.]*)?(?:ArrayImpl|\w*Tracer|Device)' object has no attribute '(\w+)'",
    r"\(\) got an unexpected keyword argument '(\w+)'",
)


def missing_name(message: str) -> str | None:
    """The function of a refused keyword may also be another package's."""
    found = (re.search(pattern, message.partition("\n")[0]) for pattern in _PATTERNS)
    return next((match[1] for match in found if match), None)
