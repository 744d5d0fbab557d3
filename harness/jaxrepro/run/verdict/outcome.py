"""From how a run ended to its outcome and kind."""

import re
import signal
from dataclasses import dataclass, field
from typing import Literal

from jaxrepro.programs.endings import Kind, Outcome
from jaxrepro.run.verdict.stacks import Stack

StopReason = Literal["deadlock", "timeout", "memory"]
SKIP_STATUS = 77
FATAL_SIGNALS = {"SIGSEGV", "SIGABRT", "SIGBUS", "SIGILL", "SIGFPE"}
DURING_EXIT = "during exit"

_BAD_XLA_FLAG = re.compile(
    r"Unknown flags? in XLA_FLAGS.*|Flag parsing failed in XLA_FLAGS.*"
    r"|Couldn't interpret value .* for flag .*"
)
# Shared memory is a kernel's own, and running out of that is a fault of the compiler.
_NO_DEVICE_MEMORY = re.compile(
    r"RESOURCE_EXHAUSTED(?!.*shared memory).*(out of memory|allocat)|CUDA_ERROR_OUT_OF_MEMORY"
    r"|_STATUS_ALLOC_FAILED",
    re.IGNORECASE,
)
_COMPILING = re.compile(r"backend_compile\w*")
_LAST_WORDS = re.compile(
    r"^F\d{4} [^\]]*\] (.+)|: F [^\]]*\] (.+)|^\s*what\(\):\s+(.+)|^(LLVM ERROR: .+)"
    r"|^(FATAL: .+)|^Fatal Python error: (.+)|(Assertion `.*' failed)",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Raised:
    type: str
    message: str
    is_assertion: bool
    stack: Stack

    @property
    def text(self) -> str:
        return f"{self.type}: {self.message}".removesuffix(": ")


@dataclass(frozen=True)
class Evidence:
    status: int | None  # negative for a signal; None when we ended the run
    stopped_for: StopReason | None = None
    busy: bool = False
    script_finished: bool = False
    raised: Raised | None = None
    refused: str | None = None  # a jax option did not take
    child_crashed: bool = False  # a Python process that a shell or launcher ran
    own_time_limit: bool = False  # the program, or a wrapper of its own, ended it for being slow
    has_accelerator: bool = False
    given_xla_flags: str = ""  # by the configuration, the command line or the shell
    output: str = ""
    stacks: list[Stack] = field(default_factory=list)


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    kind: str | None = None
    message: str = ""


def signal_name(number: int) -> str:
    try:
        return signal.Signals(number).name
    except ValueError:
        return f"signal {number}"


def _last_line(output: str) -> str:
    return output.strip().rpartition("\n")[2].strip()


def _last_words(evidence: Evidence) -> str:
    """What native code said as it died."""
    match = _LAST_WORDS.search(evidence.output)
    words = match[match.lastindex or 0].strip() if match else ""
    # A launcher finishes after its child's crash, so this holds only for the script's own signal.
    if evidence.script_finished and evidence.status is not None and evidence.status < 0:
        first_cause = f"after {evidence.raised.text}" if evidence.raised else ""
        return ": ".join(filter(None, (DURING_EXIT, first_cause, words)))
    return words


def _hang(evidence: Evidence) -> Verdict:
    if evidence.script_finished and not evidence.own_time_limit:
        return Verdict(Outcome.HANG, Kind.EXIT, evidence.raised.text if evidence.raised else "")
    if evidence.stopped_for == "deadlock":
        return Verdict(Outcome.HANG, Kind.DEADLOCK)
    # Without an accelerator, a compile that stands still would have been proved a deadlock.
    may_be_stuck = evidence.has_accelerator and not evidence.busy
    moving = (s for s in evidence.stacks if not (may_be_stuck and s.get("waits_on") == "jax"))
    innermost = (stack["frames"][0] for stack in moving if stack["frames"])
    if any(_COMPILING.fullmatch(frame["function"]) for frame in innermost):
        return Verdict(Outcome.HANG, Kind.COMPILE)
    return Verdict(Outcome.HANG, Kind.BUSY if evidence.busy else Kind.WAITING)


def _refused_flag(evidence: Evidence) -> Verdict | None:
    """Judge a run that died on an XLA flag which its release does not know.

    A flag that the program was given makes a skip. One that it sets itself is its failure.
    """
    if not (refusal := _BAD_XLA_FLAG.search(evidence.output)):
        return None
    named = set(re.findall(r"xla_\w+", refusal[0]))
    given = set(re.findall(r"xla_\w+", evidence.given_xla_flags))
    if evidence.given_xla_flags and named <= given:
        return Verdict(Outcome.SKIP, message=refusal[0].strip())
    status = evidence.status or 0
    if status < 0:
        return Verdict(Outcome.CRASH, signal_name(-status), refusal[0].strip())
    return Verdict(Outcome.ERROR, str(status), refusal[0].strip())


def _is_own_assertion(raised: Raised) -> bool:
    """Whether the script's own check failed. An assertion inside jax is jax's error."""
    if not raised.is_assertion or not raised.stack["frames"]:
        return raised.is_assertion
    frame = raised.stack["frames"][0]
    return "source" in frame or bool(re.search(r"test|assert|chex", frame["file"]))


def decide(evidence: Evidence) -> Verdict:
    status = evidence.status
    if evidence.refused:
        return Verdict(Outcome.SKIP, message=evidence.refused)
    if evidence.stopped_for == "memory":
        return Verdict(Outcome.CRASH, Kind.MEMORY)
    if status is None or evidence.own_time_limit:
        return _hang(evidence)
    if status == 0:
        return Verdict(Outcome.PASS)
    if status == SKIP_STATUS:
        return Verdict(
            Outcome.SKIP, message=_last_line(evidence.output) or "it exited with status 77"
        )
    if refused := _refused_flag(evidence):
        return refused
    # Python answers an uncaught KeyboardInterrupt by killing itself with SIGINT.
    if status < 0 and not (status == -signal.SIGINT and evidence.raised):
        return Verdict(Outcome.CRASH, signal_name(-status), _last_words(evidence))
    # A shell passes a child's signal on as 128 + N, and sys.exit(returncode) as 256 - N.
    passed_on = FATAL_SIGNALS & {signal_name(status - 128), signal_name(256 - status)}
    if evidence.child_crashed and passed_on:
        return Verdict(Outcome.CRASH, passed_on.pop(), _last_words(evidence))
    if raised := evidence.raised:
        if _is_own_assertion(raised):
            return Verdict(Outcome.FAIL, message=raised.message)
        if evidence.has_accelerator and _NO_DEVICE_MEMORY.search(raised.message):
            return Verdict(Outcome.ERROR, Kind.DEVICE_MEMORY, raised.text)
        return Verdict(Outcome.ERROR, raised.type, raised.message)
    return Verdict(Outcome.ERROR, str(status), _last_line(evidence.output))
