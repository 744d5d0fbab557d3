"""A short text that is equal for two runs that fail in the same way, on any release.

It is made of the outcome, the kind, the script's own line and the shape of the message. Frames
inside jax are left out, since they are renamed from release to release.
"""

import re

from jaxrepro.verdict.outcome import Verdict
from jaxrepro.verdict.stacks import Frame, Stack, own_frame

MAX_PART = 100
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


def _place(frame: Frame) -> str:
    return f"{frame['function']}: {frame.get('source', '')[:MAX_PART]}"


def _where_it_hangs(kind: str | None, stacks: list[Stack]) -> str:
    own = [(stack, frame) for stack in stacks if (frame := own_frame(stack))]
    # A stuck callback or worker is the cause. Where the main thread then waits is an accident
    # of asynchronous dispatch.
    workers = [frame for stack, frame in own if stack["thread"] != "main" or stack["process"]]
    if kind == "deadlock" and workers:
        return min(_place(frame) for frame in workers)
    if kind in ("deadlock", "compile") and own:
        return _place(own[0][1])
    # A run that is still moving is caught on a different line each time.
    return ""


def signature(verdict: Verdict, stacks: list[Stack]) -> str | None:
    if verdict.outcome in ("pass", "skip"):
        return None
    if verdict.outcome == "hang":
        where = _where_it_hangs(verdict.kind, stacks)
    else:
        culprits = (own_frame(stack) for stack in stacks if stack.get("culprit"))
        where = next((_place(frame) for frame in culprits if frame), "")
    # A failed check prints the wrong values, which vary; its line already says which check.
    said = "" if verdict.outcome == "fail" and where else message_shape(verdict.message)
    what = f"{verdict.outcome}/{verdict.kind}" if verdict.kind else verdict.outcome
    return " | ".join(filter(None, (what, where, said)))
