"""What one run printed and saved, as lines and arrays, with its environment taken out."""

import functools
import json
import re
from collections import Counter
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from jaxrepro.diagnose.differences.text import lines_of, without_environment
from jaxrepro.diagnose.differences.values import Value
from jaxrepro.run.record import Record
from jaxrepro.run.saved_outputs import Index, SavedArray, Source, folder_of

FILE_NAMES = "the names of the files that it saved"
Versions = frozenset[tuple[str, str]]  # names, each with a version
Key = tuple[str, int]  # a source's name without what varies in it, and its place among such

_A_COST = re.compile(r"METRIC \w+_(s|mb)=")  # a time or a size is no result
_NATIVE_LOG = re.compile(r"\.(?:cc|cpp|h):\d+\]|^WARNING: All log messages before absl")
_IN_A_NAME = re.compile(r"\w+")


class Line(NamedTuple):
    number: int
    text: str
    is_a_librarys: bool


def versions_in(runs: Iterable[Record]) -> Versions:
    found = (run["packages"] | {"python": run["python"] or ""} for run in runs)
    return frozenset(pair for packages in found for pair in packages.items() if pair[1])


@functools.lru_cache(maxsize=32)
def _version_pattern(versions: Versions) -> re.Pattern[str]:
    """Match these versions. One that could be a number, like 24.2, needs its package's name."""
    forms = {re.escape(version) for _, version in versions if version.count(".") > 1}
    for name, version in versions:
        if version.count(".") < 2 or name == "python":
            short = re.escape(".".join(version.split(".")[:2]))
            forms.add(rf"(?i:{re.escape(name)})(?:\W|version){{0,12}}{short}(?:\.\d+)?")
    longest_first = "|".join(sorted(forms, key=len, reverse=True)) or "(?!)"
    return re.compile(rf"(?<![\d.])(?:{longest_first})(?!\.?\d)")


class Sources:
    def __init__(self, folder: Path, versions: Versions) -> None:
        self._folder = folder
        self._index: Index = json.loads((folder / "index.json").read_text())
        self.files = self._index["files"]
        places = sorted(self._index["places"].items(), key=lambda place: -len(place[0]))
        self._own = [(re.compile(rf"{re.escape(path)}(?![\w-])"), name) for path, name in places]
        self._own.append((_version_pattern(versions), "<version>"))
        self._lines: dict[str, list[Line]] = {}

    def __getitem__(self, name: str) -> Source:
        if name == FILE_NAMES:
            return Source(digest="\n".join(self.files), text="")
        return self._index["streams"].get(name) or self.files[name.removeprefix("./")]

    def words_in_names(self) -> set[str]:
        return {word for name in self.files for word in _IN_A_NAME.findall(self.plain(name))}

    def names(self, steady: Collection[str]) -> dict[Key, str]:
        """Files pair up across runs by their names, without digits and words that vary."""
        names, counts = {(name, -1): name for name in self._index["streams"]}, Counter[str]()
        for name in self.files:
            shape = _IN_A_NAME.sub(lambda word: word[0] * (word[0] in steady), self.plain(name))
            shape = re.sub(r"\d+", "", shape)
            names[shape, counts[shape]] = f"./{name}" if (name, -1) in names else name
            counts[shape] += 1
        return names | {(FILE_NAMES, -1): FILE_NAMES}

    def plain(self, text: str) -> str:
        return without_environment(text, self._own)

    def _read(self, file: str) -> list[str]:
        path = self._folder / file
        data = path.read_bytes() if path.exists() else b""
        return lines_of(self.plain(data.decode("utf-8-sig", errors="replace")))

    def lines(self, name: str) -> list[Line]:
        if name not in self._lines:
            if name == FILE_NAMES:
                texts = [self.plain(each) for each in self.files]
            else:
                texts = self._read(file) if (file := self[name].get("text")) else []
            self._lines[name] = self._sorted_out(texts, is_stderr=name == "stderr")
        return self._lines[name]

    def _sorted_out(self, texts: list[str], *, is_stderr: bool) -> list[Line]:
        """Leave out what jax, XLA and the import of a library say, which goes with the release."""
        logged = {
            line: may_hold_results
            for text, may_hold_results in self._index["logged"].items()
            for line in lines_of(self.plain(text))
        }
        # A short one could be a part of the program's own lines.
        parts = [re.escape(line) for line in logged if len(line) >= 8]
        told = re.compile("|".join(parts) or "(?!)")
        from_python = set(self._read("stderr.python")) if is_stderr else set()
        lines, in_native_log = list[Line](), False
        for text in texts:
            in_native_log = is_stderr and text not in from_python and in_native_log
            in_native_log |= is_stderr and bool(_NATIVE_LOG.search(text))
            part = text if text in logged else found[0] if (found := told.search(text)) else None
            if not (in_native_log or _A_COST.match(text)) and (not part or logged[part]):
                lines.append(Line(len(lines) + 1, text, part is not None))
        return lines

    def arrays(self, name: str) -> dict[str, SavedArray]:
        return self[name].get("arrays", {})

    def value_of(self, array: SavedArray) -> Value:
        numbers = np.fromfile(self._folder / array["file"], array["stored"])
        return Value(numbers, array["dtype"], tuple(array["shape"]))


_sources_in = functools.lru_cache(maxsize=40)(Sources)


def sources_of(record: Record, others: Versions = frozenset()) -> Sources:
    """Read what a run printed and saved. `others` are the versions in the runs beside it."""
    return _sources_in(folder_of(record), others | versions_in([record]))


def line_that_printed(record: Record, text: str) -> tuple[str, int] | None:
    """Find the line that printed the text, in a run with the collector `printing_lines`."""
    file, sources = folder_of(record) / "printed.jsonl", sources_of(record)
    writes = map(json.loads, file.read_text().splitlines() if file.exists() else [])
    pending = ""
    for written, *site in writes:
        if (pending := pending + written).endswith(("\n", "\r")):
            lines = lines_of(sources.plain(pending))
            if site[1] and any(line.startswith(text) for line in lines):
                return site[0], site[1]
            pending = ""
    return None
