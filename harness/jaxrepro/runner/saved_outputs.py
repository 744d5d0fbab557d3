"""What a run printed, saved and computed. It lives in the cache, under a size limit."""

import contextlib
import json
import os
import shutil
import time
from collections.abc import Iterable, Mapping
from pathlib import Path

from jaxrepro import paths
from jaxrepro.environments.build import folder_size
from jaxrepro.errors import Trouble
from jaxrepro.processes.supervised import STDERR, STDOUT
from jaxrepro.runner.record import Record
from jaxrepro.units import MIB, size_from_variable

DEFAULT_LIMIT = "5G"
MAX_TEXT_BYTES, MAX_FILE_BYTES, MAX_FILES = 2 * MIB, 200 * MIB, 200
STREAMS = {STDOUT: "stdout", STDERR: "stderr"}


def outputs_dir() -> Path:
    return paths.cache_dir() / "outputs"


def folder_of(record: Record) -> Path:
    """Looking at it also keeps it from being the next to go."""
    folder = outputs_dir() / record["id"]
    try:
        os.utime(folder)
    except OSError:
        raise Trouble(
            "The outputs of a run no longer fit in the cache, so they cannot be compared.",
            "Raise JAXREPRO_OUTPUTS_LIMIT, and run the command again.",
        ) from None
    return folder


class OutputSaver:
    """Collects them in `folder` during one run."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._text = folder, {name: bytearray() for name in STREAMS.values()}
        folder.mkdir()

    def feed(self, stream: int, data: bytes) -> None:
        text = self._text[STREAMS[stream]]
        text += data[: MAX_TEXT_BYTES - len(text)]

    def keep(self, record: Record, files: Mapping[str, Path], logged: Iterable[str]) -> None:
        for name, text in self._text.items():
            (self._folder / name).write_bytes(text)
        room, index = MAX_FILE_BYTES, dict[str, str | None]()
        for number, (name, path) in enumerate(sorted(files.items())):
            fits = number < MAX_FILES and path.stat().st_size <= room
            index[name] = f"file{number}" if fits else None
            if fits:
                room -= path.stat().st_size
                shutil.move(path, self._folder / f"file{number}")
        (self._folder / "index.json").write_text(json.dumps({"files": index, "logged": [*logged]}))
        (self._folder / "size").write_text(str(folder_size(self._folder, set())))
        outputs_dir().mkdir(parents=True, exist_ok=True)
        os.utime(shutil.move(self._folder, outputs_dir() / record["id"]))
        prune(size_from_variable("JAXREPRO_OUTPUTS_LIMIT", DEFAULT_LIMIT))


def prune(limit: int) -> None:
    """Remove the least recently used until the rest fit."""
    found = []
    for folder in outputs_dir().glob("*"):
        with contextlib.suppress(OSError, ValueError):  # another command may be moving it
            age_s = time.time() - folder.stat().st_mtime
            found.append((age_s, int((folder / "size").read_text()), folder))
    for _, size, folder in sorted(found):
        if (limit := limit - size) < 0:
            shutil.rmtree(folder, ignore_errors=True)
