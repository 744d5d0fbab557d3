"""Note which of the user's lines prints what."""

from __future__ import annotations

import json
import os
import sys

from ..core import FOLDER
from ..whose import site_of, users_frames

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MAX_WRITES = 20_000


def _note_writes(stream: Any) -> None:
    write, room = stream.write, iter(range(MAX_WRITES))

    def noting(text: str) -> Any:
        written = write(text)
        if next(room, None) is not None:
            with open(os.path.join(FOLDER, "kept", "printed.jsonl"), "a") as file:
                file.write(json.dumps([text, *site_of(next(users_frames(), None))[:2]]) + "\n")
        return written

    stream.write = noting


def start() -> None:
    for stream in filter(None, (sys.stdout, sys.stderr)):
        _note_writes(stream)
