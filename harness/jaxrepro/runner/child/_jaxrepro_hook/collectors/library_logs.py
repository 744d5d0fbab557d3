"""Say what jax itself logs. That differs between releases, and is not the program's output."""

from __future__ import annotations

import contextlib
from importlib import import_module

from ..core import after_jax_import, tell

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MAX_MESSAGES = 500
_told: set[str] = set()


def _listen(_: object) -> None:
    logging = import_module("logging")
    make_record = logging.getLogRecordFactory()

    def noting(*args: Any, **keywords: Any) -> Any:
        record = make_record(*args, **keywords)
        with contextlib.suppress(Exception):
            is_jaxs = record.name.partition(".")[0] in ("jax", "jaxlib", "jax_plugins", "py")
            if is_jaxs and (text := record.getMessage()) not in _told and len(_told) < MAX_MESSAGES:
                _told.add(text)
                tell(**{f"logged {text[:2000]}": True})
        return record

    logging.setLogRecordFactory(noting)


def start() -> None:
    after_jax_import.append(_listen)
