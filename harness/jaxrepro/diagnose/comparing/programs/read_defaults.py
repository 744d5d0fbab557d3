"""Write this release's default jax options and XLA flags to a JSON file.

XLA's --help is cut short on new releases. So this reads the default DebugOptions message, and names
its fields by the descriptor in jaxlib's library. The environment has no protobuf to do that.
"""

from __future__ import annotations

import contextlib
import json
import mmap
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

import jax
import jaxlib
from jax._src.lib import xla_client

# Numbers from descriptor.proto and XLA's compile_options.proto.
NAME, FIELDS, ENUMS, VALUES, NUMBER, LABEL, TYPE, TYPE_NAME = 1, 2, 4, 2, 3, 4, 5, 6
INT64, INT32, BOOL, ENUM, REPEATED = 3, 5, 8, 14, 3
BUILD_OPTIONS = DEBUG_OPTIONS = 3


def varint(data: Any, at: int) -> tuple[int, int]:
    end = next(index for index in range(at, at + 10) if data[index] < 0x80) + 1
    return sum((byte & 0x7F) << 7 * place for place, byte in enumerate(data[at:end])), end


def message(data: bytes) -> dict[int, list[Any]]:
    fields, at = defaultdict(list), 0
    while at < len(data):
        tag, at = varint(data, at)
        value: Any
        value, end = (
            varint(data, at) if tag % 8 in (0, 2) else (None, at + (8 if tag % 8 == 1 else 4))
        )
        if tag % 8 == 2:
            value, end = data[end : end + value], end + value
        fields[tag // 8].append(value)
        at = end
    return fields


def descriptor() -> dict[int, list[Any]]:
    library = max(Path(jaxlib.__path__[0]).glob("*.so"), key=lambda file: file.stat().st_size)
    with library.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
        name_at = data.find(b"\n\x0cDebugOptions\x12")
        size, start = varint(data, data.rfind(b'"', name_at - 4, name_at) + 1)
        return message(data[start : start + size])


def xla_flags() -> dict[str, str]:
    """Read each XLA flag's default, as it would be written in XLA_FLAGS."""
    declared, options = descriptor(), xla_client.CompileOptions()
    assert options.executable_build_options.debug_options  # asking fills in the defaults
    values = message(
        message(message(options.SerializeAsString())[BUILD_OPTIONS][0])[DEBUG_OPTIONS][0]
    )
    enums = {
        enum[NAME][0]: {sum(v[VALUES]): v[NAME][0].decode() for v in map(message, enum[VALUES])}
        for enum in map(message, declared[ENUMS])
    }
    flags = {}
    for field in map(message, declared[FIELDS]):
        name, kind, given = field[NAME][0].decode(), field[TYPE][0], values[field[NUMBER][0]]
        numbers = [n for each in given for n in (each if isinstance(each, bytes) else [each])]
        numbers = numbers or ([] if field[LABEL] == [REPEATED] else [0])
        if kind == BOOL and numbers:
            flags[name] = str(bool(numbers[0])).lower()
        elif kind in (INT64, INT32) and numbers:
            flags[name] = str(numbers[0] - (numbers[0] >> 63 << 64))
        elif kind == ENUM and (words := enums.get(field[TYPE_NAME][0].rpartition(b".")[2])):
            flags[name] = ",".join(words[number] for number in numbers)
    return flags


if __name__ == "__main__":
    options = {name: getattr(value, "value", value) for name, value in jax.config.values.items()}
    found: dict[str, Any] = {"options": options}
    with contextlib.suppress(Exception):
        found["flags"] = xla_flags()
    Path(sys.argv[1]).write_text(json.dumps(found, default=lambda _: None))
