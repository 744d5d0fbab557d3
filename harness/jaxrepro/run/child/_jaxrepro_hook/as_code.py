"""Write a value as Python code that makes one like it."""

from __future__ import annotations

import argparse
import dataclasses
import math
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

PLAIN, VARIED, EXACT = range(3)
MAX_ITEMS, MAX_EXACT, MAX_TEXT, MAX_DEPTH = 64, 20_000, 2000, 6


class Indescribable(Exception):
    pass


def is_array(value: object) -> bool:
    numpy, jax = sys.modules.get("numpy"), sys.modules.get("jax")
    return isinstance(value, (getattr(numpy, "ndarray", ()), getattr(jax, "Array", ())))


def _literal(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, float) and not math.isfinite(value):
        return f"float('{value}')"
    return repr(value)


def _exact_array(array: Any, library: str) -> str:
    """Waiting for a computation could change what happens, so only a finished one is read."""
    is_at_hand = library == "np" or (type(array).__name__ == "ArrayImpl" and array.is_ready())
    if not is_at_hand or array.size > MAX_EXACT:
        raise Indescribable
    numbers = sys.modules["numpy"].asarray(array)
    if numbers.dtype.name == "float32":  # with no more digits than it holds
        numbers = numbers.astype(str).astype(float)
    return f"{library}.array({_literal(numbers.tolist())}, '{array.dtype}')"


def _array(array: Any, form: int) -> str:
    shape, dtype = tuple(map(int, array.shape)), str(array.dtype)
    library = "np" if isinstance(array, sys.modules["numpy"].ndarray) else "jnp"
    if dtype.startswith("key<") and form != EXACT:
        return f"jax.random.split(jax.random.key(0), {shape})" if shape else "jax.random.key(0)"
    if not any(kind in dtype for kind in ("float", "int", "bool", "complex")) or "(" in dtype:
        raise Indescribable
    size = shape[0] if len(shape) == 1 else shape
    if form == EXACT:
        return _exact_array(array, library)
    if form == PLAIN or not shape:
        is_usual = dtype == ("float64" if library == "np" else "float32")
        is_usual &= library == "np" or not sys.modules["jax"].config.jax_enable_x64
        return f"{library}.ones({size}" + (")" if is_usual else f", '{dtype}')")
    draw = "normal(" if "float" in dtype or "complex" in dtype else "integers(4, "
    numbers = f"np.random.default_rng(0).{draw}size={size})"
    return f"{numbers}.astype('{dtype}')" if library == "np" else f"jnp.array({numbers}, '{dtype}')"


def _fields(value: Any) -> tuple[str, dict[str, Any]]:
    kind = type(value)
    if kind is argparse.Namespace:
        return "argparse.Namespace", vars(value)
    if kind.__module__ == "__main__" and dataclasses.is_dataclass(value):
        names = [field.name for field in dataclasses.fields(value) if field.init]
        return kind.__qualname__, {name: getattr(value, name) for name in names}
    if kind.__module__ == "__main__" and isinstance(value, tuple) and hasattr(value, "_asdict"):
        return kind.__qualname__, value._asdict()
    raise Indescribable


def as_code(value: Any, form: int, arrays: list[object], depth: int = 0) -> str:
    """Write a value as code, or raise Indescribable. Each array in it is added to `arrays`."""

    def inner(item: object) -> str:
        return as_code(item, form, arrays, depth + 1)

    kind = type(value)
    limit = MAX_TEXT if kind in (str, bytes) else MAX_EXACT if form == EXACT else MAX_ITEMS
    if depth > MAX_DEPTH or (kind in (str, bytes, list, tuple, dict) and len(value) > limit):
        raise Indescribable
    if value is None or kind in (bool, int, float, complex, str, bytes):
        return _literal(value)
    if is_array(value):
        arrays.append(value)
        return _array(value, form)
    if kind is list:
        return f"[{', '.join(map(inner, value))}]"
    if kind is tuple:
        return f"({''.join(inner(item) + ', ' for item in value)})"
    if kind is dict:
        return f"{{{', '.join(f'{inner(key)}: {inner(item)}' for key, item in value.items())}}}"
    if kind.__module__.startswith("pathlib") and not os.path.isabs(value):
        return f"pathlib.Path({str(value)!r})"
    if kind.__module__ == "numpy" and kind.__name__.startswith(("float", "int", "uint")):
        return f"np.{kind.__name__}({_literal(value.item())})"
    if kind.__module__.startswith("numpy.random") and kind.__name__ == "Generator":
        return "np.random.default_rng(0)"
    name, fields = _fields(value)
    if not all(part.isidentifier() for part in (*name.split("."), *fields)):
        raise Indescribable
    return f"{name}({', '.join(f'{key}={inner(item)}' for key, item in fields.items())})"
