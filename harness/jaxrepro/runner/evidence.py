"""Gather what a finished run left behind into the evidence for its verdict."""

import itertools
import os
import re
import tokenize

from jaxrepro.runner.hook import HOOK_DIR, ProcessLog
from jaxrepro.runner.scrub import Scrubber
from jaxrepro.runner.watch import Watched
from jaxrepro.verdict.deadlock import is_busy
from jaxrepro.verdict.outcome import Evidence, Raised
from jaxrepro.verdict.stacks import Frame, Stack, parse_dump

MAX_STACKS = 200
_FATAL = "Fatal Python error"
_LIBRARY = re.compile(r".*/(?:site|dist)-packages/(.+)|.*/lib(?:64)?/(python3[\d.t]+/.+)")


def _source_line(file: str, line: int) -> str:
    try:
        with tokenize.open(file) as source:
            return next(itertools.islice(source, max(line - 1, 0), None), "").strip()[:200]
    except (OSError, SyntaxError, ValueError):
        return ""


def tidy_stack(stack: Stack, scrub: Scrubber) -> Stack:
    """Shorten library paths, and give the user's own frames their source."""
    frames = []
    for frame in stack["frames"]:
        file, line, function = frame["file"], frame["line"], frame["function"]
        if os.path.dirname(file) == str(HOOK_DIR):
            continue
        if library := _LIBRARY.fullmatch(file):
            frames.append(Frame(file=library[1] or library[2], line=line, function=function))
        elif file.startswith("<"):
            frames.append(Frame(file=scrub.text(file), line=line, function=function))
        else:
            source = scrub.text(_source_line(file, line)) if os.path.isfile(file) else ""
            short = scrub.text(file).removeprefix("./")
            frames.append(Frame(file=short, line=line, function=function, source=source))
    return {**stack, "frames": frames}


def _stacks(logs: list[ProcessLog], output: str, *, stopped: bool) -> list[Stack]:
    stacks: list[Stack] = []
    for log in logs:
        process = stacks[-1]["process"] + 1 if stacks else 0
        # A dump that we asked for can itself crash a running thread; that is not the bug.
        suffixes = ["dump" if stopped else "fatal"] + ["exit"] * (log is logs[0])
        main = log.facts.get("main_thread")
        dumps = [parse_dump(log.text(s), process, main, fatal=s == "fatal") for s in suffixes]
        # Late in an exit, the threads are already gone from Python's books.
        stacks += max(dumps, key=lambda dump: any(stack["frames"] for stack in dump))
    if not stacks and _FATAL in output:
        # The script, or pytest, pointed faulthandler at stderr.
        stacks = parse_dump(output[output.rindex(_FATAL) :], 0, None, fatal=True)
    return stacks[:MAX_STACKS]


def _raised(log: ProcessLog, scrub: Scrubber) -> Raised | None:
    if not (error := log.facts.get("exception")):
        return None
    frames = [Frame(file=file, line=line, function=name) for file, line, name in error["frames"]]
    stack = Stack(process=0, thread="main", frames=frames, culprit=True)
    return Raised(error["type"], error["message"], error["assertion"], tidy_stack(stack, scrub))


def _main_script(logs: list[ProcessLog], keeper_pid: int) -> ProcessLog | None:
    """The Python that we started, or else the last one that the command's shell did."""
    pids = {log.pid for log in logs}
    tops = [log for log in logs if log.facts.get("parent") not in pids]
    if tops and tops[0].facts.get("parent") == keeper_pid:
        return tops[0]
    return tops[-1] if tops else None


def gather(
    status: int | None, watched: Watched, logs: list[ProcessLog], output: str, scrub: Scrubber
) -> Evidence:
    script = _main_script(logs, watched.keeper_pid)
    ordered = sorted(logs, key=lambda log: log is not script)
    # A shell's Python can be long done while the command hangs in something else.
    alive = script is not None and (
        script.pid in watched.pids or status is not None or not watched.pids
    )
    stacks = _stacks(ordered, output, stopped=status is None) if status != 0 else []
    return Evidence(
        status=status,
        stopped_for=watched.stopped_for,
        busy=is_busy(list(watched.samples)),
        script_finished=bool(script and alive and script.facts.get("finished")),
        raised=_raised(script, scrub) if script else None,
        refused=next((log.facts["skip"] for log in logs if "skip" in log.facts), None),
        child_crashed=_FATAL in output or any(log.text("fatal") for log in logs),
        output=output,
        stacks=[tidy_stack(stack, scrub) for stack in stacks],
    )
