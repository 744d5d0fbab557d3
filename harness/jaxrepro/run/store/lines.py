"""Read one line of a store, and check it: it may be damaged, or come from anyone."""

import functools
import json
import re
from datetime import datetime
from typing import cast

from packaging.version import Version

from jaxrepro.run.record import FORMAT, Record

_MACHINE_ID = re.compile(r"[\w-]{1,64}", re.ASCII)
_check_version = functools.cache(Version)


class NewerFormat(Exception):
    """A later jaxrepro wrote the line."""


def parse_line(line: bytes) -> Record:
    """The record as it was written, unknown fields included. Raises ValueError if it is unfit."""
    import msgspec  # here, since a command that only writes need not pay for it

    try:
        data = json.loads(line, parse_constant=int)
        if data["format"] > FORMAT:
            raise NewerFormat
        checked = msgspec.convert(data, Record)
    except (KeyError, TypeError, RecursionError, msgspec.ValidationError) as error:
        raise ValueError(error) from error
    if not _MACHINE_ID.fullmatch(checked["machine"]["id"]):  # it becomes a path
        raise ValueError("the machine's id is not a plain name")
    if checked["jax"] is not None:
        _check_version(checked["jax"])
    datetime.fromisoformat(checked["started"])
    return cast(Record, data | {"outcome": checked["outcome"]})
