"""Gather what a finished run left behind into the evidence for its verdict."""

import re
from dataclasses import dataclass

from jaxrepro.run.backend import backend_in
from jaxrepro.run.hook import ProcessLog
from jaxrepro.run.privacy.scrub import Scrubber
from jaxrepro.run.privacy.stacks import tidy_stack
from jaxrepro.run.record import is_accelerator
from jaxrepro.run.verdict.deadlock import is_busy
from jaxrepro.run.verdict.outcome import Evidence, Raised
from jaxrepro.run.verdict.stacks import Frame, Stack, numbered, parse_dump
from jaxrepro.run.watching.standstill import Standstill
from jaxrepro.run.watching.watch import Watched

MAX_STACKS = 200
_FATAL = "Fatal Python error"
_TIMEOUT_COMMAND_FIRED = 124
_WATCHDOG_FIRED = re.compile(r"^Timeout \([\d:.]+\)!\n(Thread 0x.*\n|  .*\n|\n)+\Z", re.MULTILINE)
_INNER_TRACEBACK = re.compile(r"Traceback \(most recent call last\):\n(?: .*\n)+")


@dataclass(frozen=True)
class Remains:
    """Everything that was seen of one run."""

    status: int | None  # None when we ended it
    watched: Watched
    standstill: Standstill
    logs: list[ProcessLog]
    output: str

    @property
    def script(self) -> ProcessLog | None:
        """The Python that we started, or else the last one that the command's shell did."""
        pids = {log.pid for log in self.logs}
        tops = [log for log in self.logs if log.facts.get("parent") not in pids]
        if tops and tops[0].facts.get("parent") == self.watched.keeper_pid:
            return tops[0]
        return tops[-1] if tops else None

    @property
    def time_limit_log(self) -> ProcessLog | None:
        """That of the process whose own time limit made the run fail, if one did."""
        if self.status:
            return next((log for log in self.logs if self._ended_by_own_limit(log)), None)
        return None

    def _ended_by_own_limit(self, log: ProcessLog) -> bool:
        if log.facts.get("under_timeout") and self.status == _TIMEOUT_COMMAND_FIRED:
            return bool(log.text("limit")) or log is self.script
        if not (limit := log.facts.get("time_limit")):
            watchdog = self.status == 1 and _WATCHDOG_FIRED.search(self.output)
            return bool(watchdog) and not log.facts.get("finished")
        # An alarm whose exception the program caught, and got over, is not why it failed.
        raised, uncaught = limit["raised"], log.facts.get("exception") or {}
        return (
            raised is None
            or all(uncaught.get(key) == raised[key] for key in ("type", "message"))
            or f"{raised['type']}: {raised['message']}" in self.output
        )


def _dumped_stacks(remains: Remains, log: ProcessLog, process: int) -> dict[int, Stack]:
    # A dump that we asked for can itself crash a running thread; that is not the bug.
    ours = "dump" if remains.status is None else "limit" if remains.time_limit_log else "fatal"
    main = log.facts.get("main_thread")
    dumps = [
        parse_dump(log.text(suffix), process, main, fatal=suffix == "fatal")
        for suffix in ([ours, "exit"] if log is remains.script else [ours])
    ]
    # Late in an exit, the threads are already gone from Python's books.
    return max(dumps, key=lambda dump: any(stack["frames"] for stack in dump.values()))


def _outside_stacks(standstill: Standstill, pid: int, process: int) -> dict[int, Stack]:
    found = sorted(standstill.read_from_outside[pid].items())
    return numbered({tid: Stack(process=process, thread="", frames=f) for tid, f in found}, pid)


def stacks_by_thread(remains: Remains) -> list[tuple[int | None, Stack]]:
    """Give each stack with the kernel's id of its thread, if known. The script's come first."""
    standstill, script = remains.standstill, remains.script
    logs = {log.pid: log for log in sorted(remains.logs, key=lambda log: log is not script)}
    found: list[tuple[int | None, Stack]] = []
    for pid in {**logs, **standstill.read_from_outside}:
        log, process = logs.get(pid), found[-1][1]["process"] + 1 if found else 0
        threads: list[tuple[int | None, Stack]]
        if log is None or pid in standstill.read_from_outside:
            threads = list(_outside_stacks(standstill, pid, process).items())
        else:
            dumped = _dumped_stacks(remains, log, process).items()
            threads = [(standstill.thread_id(log, ident), stack) for ident, stack in dumped]
        for tid, stack in threads:
            if tid in standstill.waits_on:
                stack["waits_on"] = standstill.waits_on[tid]
            if log and log.facts.get("forked_after_jax"):
                stack["forked_after_jax"] = True
            if log and tid in log.threads and tid != pid:
                stack["name"] = log.threads[tid].name
        found += threads
    return found


def _printed_stacks(output: str) -> list[Stack]:
    """Find stacks in the output, since the script or pytest may point faulthandler at stderr."""
    if _FATAL in output:
        return list(parse_dump(output[output.rindex(_FATAL) :], 0, None, fatal=True).values())
    watchdog = _WATCHDOG_FIRED.search(output)
    return list(parse_dump(watchdog[0], 0, None, fatal=False).values()) if watchdog else []


def _raised(log: ProcessLog, scrub: Scrubber) -> Raised | None:
    if not (error := log.facts.get("exception")):
        return None
    frames = [Frame(file=file, line=line, function=name) for file, line, name in error["frames"]]
    stack = Stack(process=0, thread="main", frames=frames, culprit=True)
    # XLA wraps a callback's exception in its own, traceback and all.
    message = _INNER_TRACEBACK.sub("", error["message"])
    return Raised(error["type"], message, error["assertion"], tidy_stack(stack, scrub))


def gather(remains: Remains, given_xla_flags: str, scrub: Scrubber) -> Evidence:
    status, watched, script = remains.status, remains.watched, remains.script
    # A shell's Python can be long done while the command hangs in something else.
    alive = script is not None and (
        script.pid in watched.pids or status is not None or not watched.pids
    )
    stacks = []
    if status != 0:
        stacks = [stack for _, stack in stacks_by_thread(remains)]
        stacks = stacks or _printed_stacks(remains.output)
    busy = watched.busy_at_own_limit if remains.time_limit_log else None
    return Evidence(
        status=status,
        stopped_for=watched.stopped_for,
        busy=is_busy(list(watched.samples)) if busy is None else busy,
        script_finished=bool(script and alive and script.facts.get("finished")),
        raised=_raised(script, scrub) if script else None,
        refused=next((log.facts["skip"] for log in remains.logs if "skip" in log.facts), None),
        child_crashed=_FATAL in remains.output or any(log.text("fatal") for log in remains.logs),
        own_time_limit=remains.time_limit_log is not None,
        has_accelerator=is_accelerator(backend_in(remains.logs)),
        given_xla_flags=given_xla_flags,
        output=remains.output,
        stacks=[tidy_stack(stack, scrub) for stack in stacks[:MAX_STACKS]],
    )
