"""Bring the files that a run saved into a form in which they can be compared.

Text is copied. Any other file is read in the run's own environment, which has the libraries that
wrote it, and never in this process.
"""

import hashlib
import json
import os
import re
import threading
from collections.abc import Mapping
from pathlib import Path

from jaxrepro.run.hook import HOOK_DIR
from jaxrepro.run.output_cache import size_limit
from jaxrepro.run.saved_outputs import BothEnds, Source
from jaxrepro.system.processes.supervised import run_tool
from jaxrepro.system.units import MIB

MAX_FILES = 2000
SHARE_OF_THE_CACHE = 1 / 20  # for one run, since a comparison holds many
READING_S = 300
_READER = HOOK_DIR / "read_saved.py"
# jax's dumps and its cache, and orbax's note of when and how it saved.
_BOOKKEEPING = re.compile(r"module_\d+\..*|jax_ir\d+_.*|.*-(cache|atime)|_CHECKPOINT_METADATA")
_DRAWINGS = (b"%PDF", b"<?xml", b"<svg", b"<!")
_OF_A_CHECKPOINT = ("_METADATA", "manifest.ocdbt")


def _digest(file: Path) -> str:
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()


def _is_text(file: Path) -> bool:
    with file.open("rb") as opened:
        start = opened.read(4096)
    is_utf8 = "\ufffd" not in start.decode(errors="replace")[:-1]
    return is_utf8 and b"\0" not in start and not start.startswith(_DRAWINGS)


def _as_text(file: Path, kept: Path) -> Source:
    text = BothEnds()
    with file.open("rb") as opened:
        while data := opened.read(MIB):
            text.feed(data)
    return text.keep(kept)


def _wholes(files: Mapping[str, Path]) -> dict[str, list[Path]]:
    """Group saved paths by name: a file, or an orbax checkpoint's folder and the files in it."""
    marks = (Path(name) for name, file in files.items() if file.name in _OF_A_CHECKPOINT)
    folders = {mark.parent: files[str(mark)].parent for mark in marks}
    wholes: dict[str, list[Path]] = {}
    for name in sorted(files, key=lambda name: (os.path.isabs(name), name)):
        top = next((each for each in Path(name).parents[::-1] if each in folders), None)
        wholes.setdefault(str(top or name), [folders[top]] if top else []).append(files[name])
    return wholes


def keep_saved_files(
    files: Mapping[str, Path], target: Path, python: Path, stop: threading.Event
) -> dict[str, Source]:
    readable = {
        name: file
        for name, file in files.items()
        if os.access(file, os.R_OK) and not _BOOKKEEPING.fullmatch(file.name)
    }
    sources, to_read, room = dict[str, Source](), {}, size_limit() * SHARE_OF_THE_CACHE
    for number, (name, paths) in enumerate(_wholes(readable).items()):
        parts = [each for each in paths if each.is_file()]
        size = sum(each.stat().st_size for each in parts)
        fits = number < MAX_FILES and size <= room
        room -= size * fits
        if fits and paths[0].is_file() and _is_text(paths[0]):
            sources[name] = _as_text(paths[0], target / f"file{number}")
            continue
        sources[name] = Source(digest=" ".join(map(_digest, parts)), is_cut=not fits)
        if fits:
            to_read[name] = str(paths[0]), f"file{number}"
    if to_read:
        (task := target / "to_read.json").write_text(json.dumps(to_read))
        said = run_tool([python, "-E", "-B", _READER, task], stop=stop, timeout_s=READING_S).stdout
        for line in re.findall(r"(?m)^\{.*\}$", said):
            for name, found in json.loads(line).items():
                sources[name].update(found)
    return sources
