"""The texts by which the search box finds a subject."""

import re
import signal
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from jaxrepro.diagnose.known_bugs.messages import KnownMessage
from jaxrepro.programs.endings import Outcome
from jaxrepro.run.record import Record
from jaxrepro.run.verdict.outcome import DURING_EXIT
from jaxrepro.track.site.subjects import Subject

MAX_MESSAGES, MAX_MESSAGE, MAX_FRAMES = 8, 400, 40
_WORDS_FOR = {
    "hang": "hang, hung, freeze, frozen, stuck, stall, never returns",
    "crash": "crash, killed, dies",
    "error": "error, exception, raises, fails",
    "wrong result": "wrong, incorrect result, value or answer",
    "slowdown": "slowdown, slow, slower, performance regression",
    "memory": "memory, leak, RAM, OOM, out of memory",
}
_JAX_NAME = re.compile(r"\b(?:jax|jnp|lax|eqx|nnx)(?:\.\w+)+")
_FROM_JAX = re.compile(r"^from (jax[\w.]*) import ([\w, ]+)", re.MULTILINE)
_NUMPY_ASSERTION = re.compile(r"\s*(Arrays are not|Not equal to tolerance|Items are not)")
_LAST_WORDS = re.compile(r"terminate called.*|what\(\):.*|Fatal Python error.*")


def _once(texts: Iterable[str | None]) -> list[str]:
    return list(dict.fromkeys(filter(None, texts)))


def _ending(record: Record) -> str:
    """Name a run's ending as the shell or Python would."""
    kind = record["kind"] or ""
    if number := signal.Signals.__members__.get(kind):
        return f"{signal.strsignal(number)} ({kind}{', segfault' * (number == signal.SIGSEGV)})"
    return kind


def _frames(record: Record) -> list[str]:
    """List the libraries' frames, the innermost first."""
    stacks = [stack for stack in record["stacks"] if stack.get("culprit")] or record["stacks"]
    frames = (frame for stack in stacks for frame in stack["frames"] if "source" not in frame)
    native = (s for s in record.get("native", ()) if s["culprit"] or s["python"])
    return [*(frame["function"] for frame in frames), *(f for s in native for f in s["frames"][:8])]


def _jax_functions(source: str) -> list[str]:
    imported = (
        f"{m}.{name.strip()}" for m, names in _FROM_JAX.findall(source) for name in names.split(",")
    )
    return _once([*_JAX_NAME.findall(source.rpartition("# ///")[2]), *imported])


def _known_messages(subject: Subject, failures: list[Record]) -> list[dict[str, Any]]:
    """List the messages by which a pasted error is known. numpy's assertions say nothing."""
    found = {}
    for record in failures:
        text = record["message"].removeprefix(DURING_EXIT).strip(": ")[:MAX_MESSAGE]
        is_telling = record["outcome"] != Outcome.HANG and not _NUMPY_ASSERTION.match(text)
        if is_telling and (known := KnownMessage.of(text)) and known not in found:
            is_common = subject.facts.common_error
            found[known] = {**asdict(known), "text": text, "isCommon": is_common}
    return list(found.values())[:MAX_MESSAGES]


def clues_to(subject: Subject, failures: list[Record]) -> dict[str, Any]:
    facts = subject.facts
    messages = _once(
        each["message"].removeprefix(DURING_EXIT).strip(": ")[:MAX_MESSAGE] for each in failures
    )
    crashes = (each["output"] for each in failures if each["outcome"] is Outcome.CRASH)
    # Many releases give one message with other numbers, so each shape gets a place first.
    by_shape = {re.sub(r"[\d\W]+", "", message): message for message in messages[::-1]}
    return {
        "known": _known_messages(subject, failures),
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
