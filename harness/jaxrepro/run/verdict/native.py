"""Native stacks, as pystack and gdb print them and as records keep them."""

import re
from collections.abc import Iterable, Mapping
from typing import TypedDict

from jaxrepro.run.verdict.stacks import Frame, Stack

MAX_FRAMES = 30


class NativeStack(TypedDict):
    process: int
    threads: int  # how many have this very stack
    main: bool
    python: bool  # it runs Python code
    culprit: bool  # it took the fatal signal
    frames: list[str]  # function names, innermost first


_PYSTACK_THREAD = re.compile(r"Traceback for thread (\d+)")
_PYSTACK_FRAME = re.compile(r'\s+\((C|Python)\) File "(.*)", line (\d+), in (.*)')
_GDB_THREAD = re.compile(r"Thread (\d+) \((?:.*?(?:LWP|process) (\d+))?")
_GDB_FRAME = re.compile(r"#\d+\s+(?:0x[0-9a-f]+ in )?(.*)")
_NO_NAME = ("", "??", "???")


def function_name(symbol: str) -> str:
    """Strip template arguments, parameters and version suffixes, which vary by build."""
    name = symbol.replace("(anonymous namespace)::", "").replace("operator()", "operator")
    while (shorter := re.sub(r"<[^<>]*>|\{[^{}]*\}", "", name)) != name:
        name = shorter
    name = re.sub(
        r"::lts_\d+|_lts_\d+|@.*|\.(cold|isra|constprop|part|llvm)\b.*", "", name.partition("(")[0]
    )
    return (name.partition("<")[0].split() or [""])[-1]


def _stack(
    process: int, frames: Iterable[str], *, main: bool, python: bool, culprit: bool = False
) -> NativeStack:
    named = [frame for frame in frames if frame not in _NO_NAME][:MAX_FRAMES]
    return NativeStack(
        process=process, threads=1, main=main, python=python, culprit=culprit, frames=named
    )


def folded(stacks: Iterable[NativeStack]) -> list[NativeStack]:
    """Threads with the same stack, such as a pool's idle ones, become one entry."""
    found: dict[str, NativeStack] = {}
    for stack in stacks:
        if (same := found.setdefault(repr({**stack, "threads": 0}), stack)) is not stack:
            same["threads"] += stack["threads"]
    return sorted(
        found.values(),
        key=lambda s: (s["process"], not s["culprit"], not s["main"], not s["python"]),
    )


def _pystack_threads(text: str) -> dict[int, tuple[list[Frame], list[str]]]:
    """Parse each thread's Python and native frames. pystack prints them mixed, outermost first."""
    threads: dict[int, tuple[list[Frame], list[str]]] = {}
    current: tuple[list[Frame], list[str]] = ([], [])
    for line in text.split("\n"):
        if header := _PYSTACK_THREAD.match(line):
            current = threads.setdefault(int(header[1]), ([], []))
        elif (frame := _PYSTACK_FRAME.fullmatch(line)) and frame[1] == "Python":
            current[0].insert(0, Frame(file=frame[2], line=int(frame[3]), function=frame[4]))
        elif frame:
            current[1].insert(0, function_name(frame[4]))
    return threads


def python_frames_by_thread(text: str) -> dict[int, list[Frame]]:
    return {tid: frames for tid, (frames, _) in _pystack_threads(text).items() if frames}


def lacks_native_frames(text: str) -> bool:
    """pystack gives none for a Python thread that is inside code which XLA compiled."""
    return any(frames and not symbols for frames, symbols in _pystack_threads(text).values())


def parse_pystack(
    text: str, process: int, pid: int, from_gdb: Mapping[int, list[str]]
) -> tuple[list[Stack], list[NativeStack]]:
    threads = {
        tid: (frames, symbols or from_gdb.get(tid, []))
        for tid, (frames, symbols) in _pystack_threads(text).items()
    }
    with_python = sorted(
        (tid for tid in threads if threads[tid][0]), key=lambda tid: (tid != pid, tid)
    )
    python = [
        Stack(
            process=process,
            thread="main" if tid == pid else f"thread {number}",
            frames=threads[tid][0],
        )
        for number, tid in enumerate(with_python)
    ]
    native = [
        _stack(process, symbols, main=tid == pid, python=bool(frames))
        for tid, (frames, symbols) in threads.items()
        if symbols
    ]
    return python, folded(native)


def _gdb_threads(text: str) -> dict[tuple[str, int], list[str]]:
    """Parse each thread's frames, by gdb's number and the kernel's id, or 0 without that."""
    threads: dict[tuple[str, int], list[str]] = {}
    current: list[str] = []
    for line in text.split("\n"):
        if header := _GDB_THREAD.match(line):
            current = threads.setdefault((header[1], int(header[2] or 0)), [])
        elif frame := _GDB_FRAME.match(line):
            current.append(function_name(frame[1]))
    return threads


def gdb_frames_by_thread(text: str) -> dict[int, list[str]]:
    return {tid: frames for (_, tid), frames in _gdb_threads(text).items()}


def parse_gdb(text: str) -> list[NativeStack]:
    """The output of `thread`, which names the one that stopped, then of `thread apply all bt`."""
    stopped = re.search(r"\[Current thread is (\d+)", text)
    return folded(
        _stack(
            0,
            frames,
            main=number == "1",
            python=any("_PyEval_" in frame for frame in frames),
            culprit=bool(stopped and stopped[1] == number),
        )
        for (number, _), frames in _gdb_threads(text).items()
    )
