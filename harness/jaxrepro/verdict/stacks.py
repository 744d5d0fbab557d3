"""Python stacks, as faulthandler prints them and as records keep them."""

import re
from typing import NotRequired, TypedDict


class Frame(TypedDict):
    file: str
    line: int
    function: str
    source: NotRequired[str]  # only on the user's own frames, and so the mark of those


class Stack(TypedDict):
    process: int  # 0 is the run's first Python process; real ids mean nothing later
    thread: str  # "main", or "thread N"
    frames: list[Frame]  # innermost first
    culprit: NotRequired[bool]  # the thread that took the signal, or raised


_HEADER = re.compile(r"(Current thread|Thread) 0x([0-9a-f]+)\b.*\(most recent call first\):")
_FRAME = re.compile(r'\s+File "(.*)", line (\d+|\?\?\?) in (.*)')
_ESCAPE = re.compile(r"\\(?:x([0-9a-f]{2})|u([0-9a-f]{4})|U(000[0-9a-f]{5}|0010[0-9a-f]{4}))")


def _unescape(text: str) -> str:
    return _ESCAPE.sub(lambda match: chr(int(match[match.lastindex or 0], 16)), text)


def parse_dump(text: str, process: int, main_thread: int | None, *, fatal: bool) -> list[Stack]:
    """The main thread first. Anything that is not part of a stack is passed over."""
    threads: dict[int, Stack] = {}
    current = None
    for line in text.split("\n"):
        if header := _HEADER.fullmatch(line):
            current = threads[int(header[2], 16)] = Stack(process=process, thread="", frames=[])
            if fatal and header[1] == "Current thread":
                current["culprit"] = True
        elif current is not None and (frame := _FRAME.fullmatch(line)):
            number = int(frame[2]) if frame[2].isdigit() else 0
            current["frames"].append(
                Frame(file=_unescape(frame[1]), line=number, function=_unescape(frame[3]))
            )
        elif not line.startswith(" "):
            current = None
    oldest_first = list(reversed(threads))
    main = main_thread if main_thread is not None else next(iter(oldest_first), None)
    others = [ident for ident in oldest_first if ident != main]
    for number, ident in enumerate(others, start=1):
        threads[ident]["thread"] = f"thread {number}"
    if main in threads:
        threads[main]["thread"] = "main"
    return [threads[ident] for ident in (main, *others) if ident in threads]


def own_frame(stack: Stack) -> Frame | None:
    """The innermost frame that is in the user's code rather than in a library."""
    return next((frame for frame in stack["frames"] if "source" in frame), None)
