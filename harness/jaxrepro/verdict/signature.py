"""A short text that is equal for two runs that fail in the same way, on any release.

It is made of the outcome, the kind, the script's own line and the shape of the message. Frames
inside jax are left out, since they are renamed from release to release.
"""

import difflib
import re
from dataclasses import dataclass

from jaxrepro.verdict.outcome import DURING_EXIT, Verdict
from jaxrepro.verdict.stacks import Frame, Stack, own_frame

MAX_PART = 100
ALIKE = 0.7
_PYTHON_WAIT = re.compile(r"\b(acquire|join|wait\w*|get|read|recv)\(|^with ")
_VOLATILE = (
    (re.compile(r"\b0x[0-9a-fA-F]+|\b(?=[0-9a-f]*\d)[0-9a-f]{8,}\b"), "N"),
    (re.compile(r"[\w.<>~+-]*(?:/[\w.<>~+@-]+)+"), "PATH"),
    (re.compile(r"(?<![A-Za-z\d])[-+]?\d[\d.]*(?:e[-+]?\d+)?"), "N"),
    (re.compile(r"N(?:[,\s]+N\b)+"), "N"),
    (re.compile(r"\s+"), " "),
)


def message_shape(message: str) -> str:
    """Its first sentence, without addresses, paths and numbers. Advice comes later, and changes."""
    shape = re.split(r"\n|\.\s", message.strip())[0][: 5 * MAX_PART].removesuffix(".")
    for pattern, placeholder in _VOLATILE:
        shape = pattern.sub(placeholder, shape)
    return shape.strip()[:MAX_PART]


@dataclass(frozen=True)
class Failure:
    what: str
    where: str
    said: str

    def __str__(self) -> str:
        return " | ".join(filter(None, (self.what, self.where, self.said)))

    def is_like(self, other: "Failure") -> bool:
        """Whether the two are one bug, allowing for a message that a release has reworded."""
        if self.what != other.what or (DURING_EXIT in self.said) != (DURING_EXIT in other.said):
            return False
        # A crash is in a thread with no Python stack once the computation is asynchronous.
        crash = self.what.startswith("crash")
        if self.where != other.where and not (crash and "" in (self.where, other.where)):
            return False
        if crash and "" in (self.said, other.said):
            return True
        return difflib.SequenceMatcher(None, self.said, other.said).ratio() >= ALIKE


def _place(frame: Frame) -> str:
    return f"{frame['function']}: {frame.get('source', '')[:MAX_PART]}"


def waits_in_python(stack: Stack) -> bool:
    """On a lock, a queue or a child, going by its innermost frame."""
    return any(
        frame["file"].startswith("python3") or _PYTHON_WAIT.search(frame.get("source", ""))
        for frame in stack["frames"][:1]
    )


def _where_it_hangs(kind: str | None, stacks: list[Stack]) -> str:
    own = [(stack, frame) for stack in stacks if (frame := own_frame(stack))]
    if kind not in ("deadlock", "compile") or not own:
        return ""  # a run that is still moving is caught on a different line each time
    # A stuck callback or worker is the cause, and the main thread only waits for it.
    workers = [frame for stack, frame in own if stack["thread"] != "main" or stack["process"]]
    if kind == "deadlock" and workers:
        return min(_place(frame) for frame in workers)
    stack, frame = own[0]
    # Which line waits for a stuck computation is an accident of asynchronous dispatch.
    return _place(frame) if waits_in_python(stack) or kind == "compile" else "in native code"


def failure_of(verdict: Verdict, stacks: list[Stack]) -> Failure | None:
    if verdict.outcome in ("pass", "skip"):
        return None
    if verdict.outcome == "hang":
        where = _where_it_hangs(verdict.kind, stacks)
    else:
        culprits = (own_frame(stack) for stack in stacks if stack.get("culprit"))
        where = next((_place(frame) for frame in culprits if frame), "")
    # A failed check prints the wrong values, which vary; its line already says which check.
    said = "" if verdict.outcome == "fail" and where else message_shape(verdict.message)
    return Failure(
        f"{verdict.outcome}/{verdict.kind}" if verdict.kind else verdict.outcome, where, said
    )


def signature(verdict: Verdict, stacks: list[Stack]) -> str | None:
    failure = failure_of(verdict, stacks)
    return str(failure) if failure else None
