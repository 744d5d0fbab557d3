"""The texts by which the search box finds a subject."""

import re
import signal
from collections.abc import Iterable
from typing import Any

from jaxrepro.endings import Outcome
from jaxrepro.reports.site.subjects import Subject
from jaxrepro.runner.record import Record
from jaxrepro.verdict.outcome import DURING_EXIT

MAX_MESSAGES, MAX_MESSAGE, MAX_FRAMES = 8, 400, 40
_WORDS_FOR = {
    "hang": "hang freeze stuck",
    "crash": "crash",
    "wrong result": "wrong incorrect result",
    "slowdown": "slowdown slow performance",
    "memory": "memory leak",
}
_JAX_NAME = re.compile(r"\b(?:jax|jnp|lax|eqx|nnx)(?:\.\w+)+")
_FROM_JAX = re.compile(r"^from (jax[\w.]*) import ([\w, ]+)", re.MULTILINE)
_LAST_WORDS = re.compile(r"terminate called.*|what\(\):.*|Fatal Python error.*")


def _once(texts: Iterable[str | None]) -> list[str]:
    return list(dict.fromkeys(filter(None, texts)))


def _ending(record: Record) -> str:
    """As the shell or Python would name it."""
    kind = record["kind"] or ""
    if number := signal.Signals.__members__.get(kind):
        return f"{signal.strsignal(number)} ({kind}{', segfault' * (number == signal.SIGSEGV)})"
    return kind


def _frames(record: Record) -> list[str]:
    """Those of libraries, the innermost first."""
    stacks = [stack for stack in record["stacks"] if stack.get("culprit")] or record["stacks"]
    frames = (frame for stack in stacks for frame in stack["frames"] if "source" not in frame)
    native = (s for s in record.get("native", ()) if s["culprit"] or s["python"])
    return [*(frame["function"] for frame in frames), *(f for s in native for f in s["frames"][:8])]


def _jax_functions(source: str) -> list[str]:
    imported = (
        f"{m}.{name.strip()}" for m, names in _FROM_JAX.findall(source) for name in names.split(",")
    )
    return _once([*_JAX_NAME.findall(source.rpartition("# ///")[2]), *imported])


def clues_to(subject: Subject, failures: list[Record]) -> dict[str, Any]:
    facts = subject.facts
    messages = _once(
        each["message"].removeprefix(DURING_EXIT).strip(": ")[:MAX_MESSAGE] for each in failures
    )
    crashes = (each["output"] for each in failures if each["outcome"] is Outcome.CRASH)
    # Many releases give one message with other numbers, so each shape gets a place first.
    by_shape = {re.sub(r"[\d\W]+", "", message): message for message in messages[::-1]}
    return {
        "name": [subject.name],
        "title": _once([facts.title]),
        "link": _once([facts.url, facts.fix, *facts.related]),
        "message": _once([*by_shape.values(), *messages])[:MAX_MESSAGES],
        "output": _once(line[:200] for text in crashes for line in _LAST_WORDS.findall(text))[:4],
        "ending": _once([*map(_ending, failures), _WORDS_FOR.get(facts.category or "")]),
        "frame": _once(name for each in failures for name in _frames(each))[:MAX_FRAMES],
        "function": _jax_functions(subject.source),
        "description": [*subject.paragraphs, *facts.tags],
    }
