"""What a run printed, saved and computed, kept in the cache for comparing it with others."""

import hashlib
import json
import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import NotRequired, TypedDict

from jaxrepro.run.output_cache import outputs_dir
from jaxrepro.run.record import Record
from jaxrepro.system.errors import Trouble
from jaxrepro.system.processes.supervised import STDERR, STDOUT
from jaxrepro.system.units import MIB

MAX_TEXT_BYTES = 32 * MIB
STREAMS = {STDOUT: "stdout", STDERR: "stderr"}


class SavedArray(TypedDict):
    file: str
    stored: str  # the dtype in that file
    dtype: str
    shape: list[int]
    is_a_librarys: bool  # it lies inside a library's object, whose layout may change


class Source(TypedDict):
    """A stream, a file or a checkpoint's folder. With no text and no arrays, it was not read."""

    digest: str
    text: NotRequired[str]  # the name of a file beside the index
    arrays: NotRequired[dict[str, SavedArray]]
    is_cut: NotRequired[bool]  # a limit left out all of it, or a part


class Index(TypedDict):
    streams: dict[str, Source]
    files: dict[str, Source]
    places: dict[str, str]  # the run's own folders, each with what stands for it
    logged: dict[str, bool]  # what libraries wrote, and whether its numbers may be results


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


class BothEnds:
    """A text of any length, of which the start and the end are kept."""

    def __init__(self) -> None:
        self._start, self._end, self._size = bytearray(), bytearray(), 0
        self._hash = hashlib.sha256()

    def feed(self, data: bytes) -> None:
        half, self._size = MAX_TEXT_BYTES // 2, self._size + len(data)
        room = half - len(self._start)
        self._hash.update(data)
        self._start += data[:room]
        self._end += data[room:]
        del self._end[:-half]

    def keep(self, file: Path) -> Source:
        if is_cut := self._size > MAX_TEXT_BYTES:
            del self._start[self._start.rfind(b"\n") + 1 :], self._end[: self._end.find(b"\n") + 1]
        file.write_bytes(self._start + self._end)
        return Source(digest=self._hash.hexdigest(), text=file.name, is_cut=is_cut)


class OutputSaver:
    """Collects them in `folder` during one run."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._streams = folder, {name: BothEnds() for name in STREAMS.values()}
        folder.mkdir()

    def feed(self, stream: int, data: bytes) -> None:
        self._streams[STREAMS[stream]].feed(data)

    def keep(
        self,
        target: Path,
        files: dict[str, Source],
        places: Mapping[Path, str],
        logged: Mapping[str, object],
    ) -> None:
        index = Index(
            streams={name: text.keep(target / name) for name, text in self._streams.items()},
            files=files,
            places={str(folder): label for folder, label in places.items()},
            logged={text: bool(may_hold_results) for text, may_hold_results in logged.items()},
        )
        (target / "index.json").write_text(json.dumps(index))
        for collected in self._folder.iterdir():
            shutil.move(collected, target)
