"""Make a stack fit to store: short paths, and the source of the user's own lines."""

import itertools
import os
import re
import tokenize
from pathlib import Path

from jaxrepro.programs.notebook import lines_of_cell, split_cell_file
from jaxrepro.programs.source import saved_text
from jaxrepro.run.hook import HOOK_DIR
from jaxrepro.run.privacy.scrub import Scrubber, printable
from jaxrepro.run.verdict.stacks import Frame, Stack
from jaxrepro.system.errors import UsageError

MAX_SOURCE = 200
_LIBRARY = re.compile(r".*/(?:site|dist)-packages/(.+)|.*/lib(?:64)?/(python3[\d.t]+/.+)")


def _source_line(file: str, line: int) -> str:
    path, cell = split_cell_file(file)
    if not os.path.isfile(path):
        return ""
    try:
        if cell:
            return lines_of_cell(Path(path), cell)[line - 1].strip()
        if path.lower().endswith((".md", ".markdown")):
            return saved_text(Path(path).read_bytes()).split("\n")[line - 1].strip()
        with tokenize.open(file) as source:
            return next(itertools.islice(source, max(line - 1, 0), None), "").strip()
    except (OSError, SyntaxError, ValueError, IndexError, UsageError):
        return ""


def tidy_frame(frame: Frame, scrub: Scrubber) -> Frame:
    file, line, function = frame["file"], frame["line"], frame["function"]
    if library := _LIBRARY.fullmatch(file):
        return Frame(file=library[1] or library[2], line=line, function=function)
    if file.startswith("<"):
        return Frame(file=scrub.text(file), line=line, function=function)
    source = _source_line(file, line)
    shown = printable(scrub.source(source, is_python=True))[:MAX_SOURCE]
    return Frame(
        file=scrub.text(file).removeprefix("./"), line=line, function=function, source=shown
    )


def tidy_stack(stack: Stack, scrub: Scrubber) -> Stack:
    frames = (frame for frame in stack["frames"] if not frame["file"].startswith(f"{HOOK_DIR}/"))
    tidy: Stack = {**stack, "frames": [tidy_frame(frame, scrub) for frame in frames]}
    if "name" in tidy:
        tidy["name"] = scrub.text(tidy["name"])
    return tidy
