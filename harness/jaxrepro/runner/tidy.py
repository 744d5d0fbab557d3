"""Make a stack fit to store: short paths, and the source of the user's own lines."""

import itertools
import os
import re
import tokenize
from pathlib import Path

from jaxrepro.corpus.notebook import lines_of_cell, split_cell_file
from jaxrepro.corpus.source import saved_text
from jaxrepro.errors import UsageError
from jaxrepro.runner.hook import HOOK_DIR
from jaxrepro.runner.scrub import Scrubber, printable
from jaxrepro.verdict.stacks import Frame, Stack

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
    shown = printable(scrub.source(source))[:MAX_SOURCE]
    return Frame(
        file=scrub.text(file).removeprefix("./"), line=line, function=function, source=shown
    )


def tidy_stack(stack: Stack, scrub: Scrubber) -> Stack:
    frames = (frame for frame in stack["frames"] if not frame["file"].startswith(f"{HOOK_DIR}/"))
    tidy: Stack = {**stack, "frames": [tidy_frame(frame, scrub) for frame in frames]}
    if "name" in tidy:
        tidy["name"] = scrub.text(tidy["name"])
    return tidy
