"""Tell whether an exception came from jax's own Python, and not from XLA or from the program."""

import re
from collections.abc import Mapping
from typing import Any

from jaxrepro.run.verdict.stacks import Frame, is_in_jax

# jax only passes these on, from a compiler or from a computation's values.
_NOT_PYTHONS = re.compile(r"(Xla|Jax)RuntimeError|MLIRError|FloatingPointError|MemoryError")
_SLIPS_IN_PYTHON = ("TypeError", "AttributeError", "KeyError", "NameError", "UnboundLocalError")
_FROM_A_BINDING = "incompatible function arguments"


def jax_frames_of(error: Mapping[str, Any]) -> list[Frame]:
    """Give jax's frames of an exception as the hook described it, or none if it is not jax's."""
    origin = error["origin"]
    frames = [Frame(file=file, line=line, function=name) for file, line, name in origin["frames"]]
    is_a_slip = error["type"] in _SLIPS_IN_PYTHON and _FROM_A_BINDING not in error["message"]
    is_pythons = (origin["is_raise"] or is_a_slip) and not _NOT_PYTHONS.fullmatch(error["type"])
    return list(filter(is_in_jax, frames)) if is_pythons and any(map(is_in_jax, frames[:1])) else []
