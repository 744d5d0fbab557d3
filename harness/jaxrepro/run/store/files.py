"""The store: one JSON record a line, in runs/MACHINE/NAME.jsonl. Lines are only ever appended.

A store may hold another in history/, which is read with it. In a checkout, git keeps that one.
"""

import fcntl
import json
import os
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from jaxrepro.run.privacy.scrub import printable
from jaxrepro.run.record import Record
from jaxrepro.run.store.lines import NewerFormat, parse_line
from jaxrepro.system import paths
from jaxrepro.system.errors import UsageError, from_os_error

HISTORY = "history"


def _file_name(repro: str) -> str:
    return re.sub(r"[^\w.-]|^\.", "_", printable(repro), flags=re.ASCII)[:100] + ".jsonl"


class Store:
    def __init__(self, folder: Path, warn: Callable[[str], None] = lambda message: None) -> None:
        self.folder = folder
        self.underlay: Path | None = None  # another store, read with this one and never written
        self._warn = warn

    @property
    def history(self) -> "Store":
        return Store(self.folder / HISTORY, self._warn)

    def check_writable(self) -> None:
        """Fail before the first run, not after it."""
        try:
            (self.folder / "runs").mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=self.folder / "runs").close()
        except (PermissionError, NotADirectoryError, FileExistsError) as error:
            raise UsageError(
                f"Cannot keep results in {self.folder}: {error.strerror}.",
                "Name a folder that you may write to with --results.",
            ) from error
        except OSError as error:
            raise from_os_error(error, f"keep results in {self.folder}") from error

    def append(self, record: Record) -> None:
        path = self.folder / "runs" / record["machine"]["id"] / _file_name(record["repro"])
        line = json.dumps(record, separators=(",", ":"), allow_nan=False).encode() + b"\n"
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("a+b", buffering=0) as file:
                fcntl.flock(file, fcntl.LOCK_EX)
                size = file.seek(0, os.SEEK_END)
                # A writer that was killed may have left half a line; do not join it.
                if size and os.pread(file.fileno(), 1, size - 1) != b"\n":
                    line = b"\n" + line
                try:
                    while line:
                        line = line[file.write(line) :]
                    os.fsync(file.fileno())
                except OSError:
                    file.truncate(size)
                    raise
        except OSError as error:
            raise from_os_error(error, f"store a result in {self.folder}") from error

    def records(
        self, repros: Iterable[str] | None = None, machine: str | None = None
    ) -> Iterator[Record]:
        """Streamed, file by file. Naming reproducers or a machine saves reading the others."""
        files = None if repros is None else set(map(_file_name, repros))
        seen: set[str] = set()
        stores = dict.fromkeys(filter(None, (self.underlay, self.folder)))
        folders = [folder for store in stores for folder in (store / HISTORY, store)]
        pattern = f"runs/{machine or '*'}/*.jsonl"
        for path in (path for folder in folders for path in sorted(folder.glob(pattern))):
            if files is None or path.name in files:
                for record in self._read(path):
                    # A git merge can bring a line twice.
                    if record["id"] not in seen:
                        seen.add(record["id"])
                        yield record

    def merge(self, records: Iterable[Record]) -> tuple[int, int]:
        """Add the runs that are not here yet. Gives how many were new, and how many were not."""
        known, added, had = {record["id"] for record in self.records()}, 0, 0
        for record in records:
            if record["id"] in known:
                had += 1
            else:
                self.append(record)
                known.add(record["id"])
                added += 1
        return added, had

    def _read(self, path: Path) -> Iterator[Record]:
        damaged = newer = 0
        try:
            with path.open("rb") as file:
                for line in filter(bytes.strip, file):
                    try:
                        record = parse_line(line)
                    except NewerFormat:
                        newer += 1
                    except ValueError:
                        damaged += 1
                    else:
                        yield record
        except OSError as error:
            raise from_os_error(error, "read the results") from error
        if damaged:
            self._warn(f"{path}: passed over {damaged} line(s) that are cut short or damaged.")
        if newer:
            self._warn(f"{path}: {newer} record(s) are from a newer jaxrepro. Upgrade to see them.")


def history_store(folder: Path | None, warn: Callable[[str], None] = lambda message: None) -> Store:
    """Open a store for reading. Unless the user names one, it also shows the reference results."""
    store = Store(folder.absolute() if folder else paths.results_dir(), warn)
    if folder is None and not os.environ.get("JAXREPRO_RESULTS"):
        store.underlay = paths.reference_results_dir()
    return store
