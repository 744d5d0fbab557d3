"""What a run printed and saved, and the first place at which two sides differ."""

import contextlib
import functools
import itertools
import json
import re
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxrepro.differences.text import MAX_LINES, lines_in, masked
from jaxrepro.differences.values import Value, contrast, distance, is_apart, noise_in
from jaxrepro.runner import saved_outputs
from jaxrepro.runner.record import Record

COUNT = -1  # in place of a position: how often the pattern shows
MAX_SHOWN = 200
_NUMPY_STARTS = (b"\x93NUMPY", b"PK")
_JAXS_OWN = re.compile(r"module_\d+\..*|jax_ir\d+_.*|.*-(cache|atime)")  # dumps and its cache
_A_COST = re.compile(r"METRIC \w+_(s|mb)=")  # a time or a size is no result
_NEVER = Value.of(np.array(0))


class Field(NamedTuple):
    """One of the numbers in all the lines of one pattern, or an array in a file."""

    source: str
    pattern: str
    position: int


class Entry(NamedTuple):
    value: Value
    line: int  # its place among the source's lines, or 0 for an array in a file


class Outputs:
    def __init__(self, folder: Path) -> None:
        self.fields = defaultdict[Field, list[Entry]](list)
        self.lines: dict[str, list[str]] = {}
        self.files: list[str] = []
        self.left_out: list[str] = []
        index = json.loads((folder / "index.json").read_text())
        self._logged = {
            line for text in index["logged"] for line in text.splitlines() if line.strip()
        }
        for stream in saved_outputs.STREAMS.values():
            self._add_text(stream, (folder / stream).read_bytes())
        for name, file in index["files"].items():
            if not _JAXS_OWN.fullmatch(Path(name).name):
                self._add_file(name, folder / file if file else None)

    def _add_text(self, source: str, data: bytes) -> None:
        text = data[: saved_outputs.MAX_TEXT_BYTES].decode("utf-8-sig", errors="replace")
        is_cut = len(data) >= saved_outputs.MAX_TEXT_BYTES
        own = text.split("\n")[: -1 if is_cut else None]
        own = [line for line in own if not _A_COST.match(line)]
        text = "\n".join(line for line in own if not any(map(line.__contains__, self._logged)))
        lines = list(lines_in(text))
        self.lines[source] = [line.text for line in lines]
        if is_cut := is_cut or len(lines) == MAX_LINES:
            self.left_out.append(f"the end of {source}")
        counts = Counter(line.pattern for line in lines)
        for number, line in enumerate(lines, start=1):
            # Libraries warn on stderr, so there only lines that both sides print are compared.
            if source != "stderr" and not is_cut and (count := counts.pop(line.pattern, 0)):
                self.fields[Field(source, line.pattern, COUNT)] = [
                    Entry(Value.of(np.array(count)), number)
                ]
            for position, value in enumerate(line.values):
                self.fields[Field(source, line.pattern, position)].append(Entry(value, number))

    def _add_file(self, name: str, path: Path | None) -> None:
        source = "/".join(re.sub(r"\d{6,}", "<id>", masked(part)) for part in name.split("/"))
        source += "'" * (source in self.files or source in saved_outputs.STREAMS.values())
        with contextlib.suppress(ValueError, OSError, EOFError, zipfile.BadZipFile):
            data = path.read_bytes() if path else b"\0"
            if path and data.startswith(_NUMPY_STARTS) and (arrays := dict(_arrays_in(path))):
                for key, array in arrays.items():
                    self.fields[Field(source, key, 0)] = [Entry(Value.of(array), 0)]
                    self.fields[Field(source, key, COUNT)] = [Entry(Value.of(np.array(1)), 0)]
            elif b"\0" in data[:4096] or data.startswith(
                (b"\x80", b"%PDF", b"<?xml", b"<svg", b"<!")
            ):
                raise ValueError("neither numpy's nor plain text")
            else:
                self._add_text(source, data)
            self.files.append(source)
            return
        self.left_out.append(name)

    def entry(self, field: Field, index: int) -> Entry | None:
        entries = self.fields.get(field, [Entry(_NEVER, 0)] if field.position == COUNT else [])
        return entries[index] if index < len(entries) else None


def _loaded(path: Path) -> Iterator[tuple[str, Any]]:
    """The arrays of an .npz file, or those that were saved one after another in one file."""
    with path.open("rb") as file:
        for number in itertools.count(1):
            if not isinstance(loaded := np.load(file, allow_pickle=False), np.ndarray):
                yield from loaded.items()
                return
            yield f"array {number}" * (number > 1), loaded
            if not file.peek(1):
                return


def _arrays_in(path: Path) -> Iterator[tuple[str, NDArray[Any]]]:
    for key, array in _loaded(path):
        for column in getattr(getattr(array, "dtype", None), "names", None) or [""]:
            part = array[column] if column else array
            if isinstance(part, np.ndarray) and part.dtype.kind in "biufc":
                yield f"{key} {column}".strip(), part


_outputs_in = functools.lru_cache(maxsize=8)(Outputs)


def outputs_of(record: Record) -> Outputs:
    return _outputs_in(saved_outputs.folder_of(record))


@dataclass(frozen=True)
class OutputDifference:
    field: Field
    index: int
    good: Value
    bad: Value | None  # None if the bad side's runs do not agree with each other
    noise: float
    line: int  # 0 in a file of arrays
    shown: tuple[str, str]

    @property
    def where(self) -> str:
        source, key = self.field.source, self.field.pattern
        return (
            f"line {self.line} of {source}"
            if self.line
            else f"{key} in {source}"
            if key
            else source
        )

    def value_in(self, record: Record) -> Value | None:
        entry = outputs_of(record).entry(self.field, self.index)
        return entry.value if entry else None


def _shown(field: Field, entries: Sequence[Entry], sides: Sequence[Outputs]) -> tuple[str, str]:
    line = max(entry.line for entry in entries)
    if field.position != COUNT and not line:
        return contrast(entries[0].value, entries[1].value)
    words = []
    for entry, side in zip(entries, sides, strict=True):
        text = "".join(side.lines.get(field.source, [])[(entry.line or line) - 1 :][:1])[:MAX_SHOWN]
        count = int(entry.value.numbers[0]) if field.position == COUNT else 1
        absent = "no such line" if line else "saved" if count else "not saved"
        words.append((text if line and text else absent) + f" ({count} such lines)" * (count > 1))
    return words[0], words[1]


def _first_in_field(
    field: Field, goods: Sequence[Outputs], bads: Sequence[Outputs], tolerance: float
) -> OutputDifference | None:
    def entries(runs: Sequence[Outputs], index: int) -> list[Entry]:
        return [entry for run in runs if (entry := run.entry(field, index))]

    def noise_at(index: int) -> float:
        first, *repeats = [entry.value for entry in entries(goods, index)] or [_NEVER]
        bad = bads[0].entry(field, index)
        return noise_in(first, repeats, bad.value if bad else None)

    noise, known = 0.0, 0
    for index in range(max(len(goods[0].fields.get(field, ())), 1)):
        good, bad = goods[0].entry(field, index), entries(bads, index)
        if not good or len(bad) < len(bads) or not distance(good.value, bad[0].value):
            continue
        # What wandered on earlier lines of the pattern, or on the next, may have done so here too.
        noise, known = max([noise, *map(noise_at, range(known, index + 2))]), index + 2
        if all(is_apart(good.value, each.value, tolerance, noise) for each in bad):
            is_steady = not is_apart(bad[0].value, bad[-1].value, tolerance, noise)
            shown = _shown(field, (good, bad[0]), (goods[0], bads[0]))
            line, steady = good.line or bad[0].line, bad[0].value if is_steady else None
            return OutputDifference(field, index, good.value, steady, noise, line, shown)
    return None


def first_output_difference(
    good_runs: Sequence[Record], bad_runs: Sequence[Record], tolerance: float
) -> OutputDifference | None:
    """One that all the bad runs show, beyond what differs among the good ones."""
    goods, bads = list(map(outputs_of, good_runs)), list(map(outputs_of, bad_runs))
    sources = list(dict.fromkeys([*goods[0].lines, *goods[0].files, *bads[0].files]))
    found = (
        _first_in_field(field, goods, bads, tolerance)
        for field in {**goods[0].fields, **bads[0].fields}
    )
    return min(
        filter(None, found),
        key=lambda each: (
            each.field.position == COUNT,
            sources.index(each.field.source),
            each.line,
        ),
        default=None,
    )


def line_that_printed(record: Record, text: str) -> tuple[str, int] | None:
    """From a run with the collector `printing_lines`."""
    file = saved_outputs.folder_of(record) / "printed.jsonl"
    writes = map(json.loads, file.read_text().splitlines() if file.exists() else [])
    pending = ""
    for written, *site in writes:
        if (pending := pending + written).endswith("\n"):
            if site[1] and any(line.text.startswith(text) for line in lines_in(pending)):
                return site[0], site[1]
            pending = ""
    return None
