"""A sentence in plain words, where the stacks support one. General rules are here, and a
reproducer states the signs of its own bug.
"""

import functools
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from jaxrepro.corpus.facts import Sign
from jaxrepro.corpus.targets import load_corpus
from jaxrepro.endings import STANDSTILLS, Kind, Outcome
from jaxrepro.runner.record import Record
from jaxrepro.verdict.native import NativeStack
from jaxrepro.verdict.outcome import DURING_EXIT
from jaxrepro.verdict.samples import Activity
from jaxrepro.verdict.stacks import (
    Frame,
    Stack,
    is_callback_entry,
    is_in_jax,
    own_frame,
    waits_in_python,
)

_READS_AN_ARRAY = re.compile(
    r"_value|__array__|__buffer__|__(bool|int|float|str|repr|format)__|_?item"
)
_NUMPY_CONVERSION = re.compile(r"\b(np|numpy|onp)\.(as)?array\(")
_JAX_NATIVE = re.compile(r"\b(xla|jax|tsl|gloo|pjrt|Eigen|ynn\w*)::|^(xnn|ynn)_")
_PYTHON_LOCK = re.compile(r"PyThread_acquire_lock|_PyMutex|_PyParkingLot|os_waitpid")
_TRACING = re.compile(r"trace_to_(sub)?jaxpr|lower_jaxpr_to_module")
_INTERPRETER = re.compile(r"_?Py[A-Z_]|run_eval_code_obj|nanobind::|jax::")
_RUNS_A_COMPUTATION = re.compile(r"Thunk|CpuExecutable|PjRtCpu\w*Executable|TfrtCpuExecutable")
_IN_A_COLLECTIVE = re.compile(r"Rendezvous|CollectiveThunk::|Communicator::")


@dataclass(frozen=True)
class Scene:
    """What is known of one failure, from a run of ours or from a job that is stuck."""

    outcome: Outcome
    kind: str | None
    message: str
    jax: str | None
    stacks: list[Stack]
    native: list[NativeStack] = field(default_factory=list)
    main_thread: Activity | None = None

    @classmethod
    def of(cls, record: Record) -> "Scene":
        return cls(
            record["outcome"],
            record["kind"],
            record["message"],
            record["jax"],
            record["stacks"],
            record.get("native", []),
            record.get("main_thread"),
        )

    def has_native(self, pattern: str | re.Pattern[str], *, python_threads: bool = False) -> bool:
        stacks = (stack for stack in self.native if stack["python"] or not python_threads)
        return any(re.search(pattern, frame) for stack in stacks for frame in stack["frames"])

    def shows(self, sign: Sign) -> bool:
        frames = [f"{f['file']} {f['function']}" for stack in self.stacks for f in stack["frames"]]
        return (
            (not sign.kinds or bool({self.outcome, self.kind} & set(sign.kinds)))
            and all(map(self.has_native, sign.native))
            and not any(map(self.has_native, sign.not_native))
            and all(any(re.search(pattern, frame) for frame in frames) for pattern in sign.python)
        )


@dataclass(frozen=True)
class Diagnosis:
    pattern: str
    sentence: str
    line: Frame | None = None
    specific: bool = False  # particular enough that two failures which share it are one bug
    users_own: bool = False


def _main_line(scene: Scene) -> Frame | None:
    return next(filter(None, map(own_frame, scene.stacks)), None)


def _callback(scene: Scene) -> Diagnosis | None:
    for stack in scene.stacks if scene.kind in STANDSTILLS else []:
        entries = [i for i, frame in enumerate(stack["frames"]) if is_callback_entry(frame)]
        if not entries:
            continue
        inside: Stack = {**stack, "frames": stack["frames"][: entries[0] + 1]}
        line, innermost = own_frame(inside) or _main_line(scene), inside["frames"][0]
        if waits_in_python(inside) or re.search(r"\bsleep\(", innermost.get("source", "")):
            return Diagnosis(
                "callback-waits",
                "A callback waits in its own Python code, and holds up its computation.",
                line,
            )
        reading = _READS_AN_ARRAY.fullmatch(innermost["function"]) or _NUMPY_CONVERSION.search(
            innermost.get("source", "")
        )
        queueing = "Semaphore::Acquire"
        in_callback = [s for s in scene.native if s["python"] and not s["main"]]
        queued = any(queueing in frame for s in in_callback for frame in s["frames"])
        if reading and not queued:
            sentence = (
                "A callback is waiting for the value of a JAX array, which cannot arrive while "
                "the callback holds its thread."
            )
            return Diagnosis("callback-reads", sentence, line, specific=True)
        sentence = "A callback is waiting for a JAX computation that is queued behind it."
        return Diagnosis("callback-dispatches", sentence, line, specific=True)
    return None


def _at_exit(scene: Scene) -> Diagnosis | None:
    others = [stack for stack in scene.stacks if stack["thread"] != "main" and stack["frames"]]
    line = next(filter(None, map(own_frame, others)), None)
    if scene.kind == Kind.EXIT and scene.message:
        sentence = (
            "The script raised an exception, and then hung at exit. The exception came first."
        )
        return Diagnosis("raised-then-hung", sentence, _main_line(scene))
    if scene.kind == Kind.EXIT:
        return Diagnosis(
            "exit-hang",
            "The script's code finished, but a thread or an exit handler never did.",
            line,
        )
    if scene.outcome == Outcome.CRASH and scene.message.startswith(DURING_EXIT):
        working = [stack for stack in others if not waits_in_python(stack)]
        if working:
            sentence = "The script finished, and its exit crashed with daemon threads at work."
            return Diagnosis("daemon-at-exit", sentence, own_frame(working[0]), specific=True)
    return None


def _fork(scene: Scene) -> Diagnosis | None:
    stuck = [
        stack
        for stack in scene.stacks
        if stack["process"] and stack["frames"] and not waits_in_python(stack)
    ]
    # A forked child has lost XLA's threads; a spawned one has its own.
    alone = {s["process"] for s in scene.native if s["process"]} - {
        s["process"] for s in scene.native if not s["main"]
    }
    for stack in stuck if scene.kind == Kind.DEADLOCK else []:
        if stack["process"] in alone and scene.has_native(_JAX_NATIVE, python_threads=True):
            sentence = "A forked child waits for JAX's threads, which a fork does not copy."
            return Diagnosis("fork-after-jax", sentence, own_frame(stack), specific=True)
    return None


@functools.cache
def _signs_in_corpus() -> list[Sign]:
    return [sign for target in load_corpus() for sign in target.facts.signs]


def _by_sign(scene: Scene) -> Diagnosis | None:
    for sign in _signs_in_corpus():
        if not sign.only_matches and scene.shows(sign):
            return Diagnosis(sign.diagnosis, sign.says, _main_line(scene), specific=True)
    return None


def _still_moving(scene: Scene) -> Diagnosis | None:
    if scene.kind != Kind.BUSY or not scene.stacks:
        return None
    line = _main_line(scene)
    if any(_TRACING.search(frame["function"]) for frame in scene.stacks[0]["frames"]):
        return Diagnosis("tracing", "JAX is still tracing or lowering a function.", line)
    main = [frame for stack in scene.native[:1] for frame in stack["frames"]]
    # A computation's frames may have no names; so it takes the interpreter on top to rule one out.
    between_computations = scene.main_thread == "running" and main and _INTERPRETER.match(main[0])
    if scene.main_thread == "moving" or (
        between_computations and not scene.has_native(_RUNS_A_COMPUTATION)
    ):
        sentence = (
            "Python is still making progress: this is an endless loop of the program's, or work "
            "that needs a longer --timeout."
        )
        return Diagnosis("own-loop", sentence, line, users_own=True)
    return None


def _users_own(scene: Scene) -> Diagnosis | None:
    in_jax = any(
        stack.get("waits_on") == "jax" or any(map(is_in_jax, stack["frames"]))
        for stack in scene.stacks
    )
    if (
        scene.outcome != Outcome.HANG
        or in_jax
        or scene.has_native(_JAX_NATIVE, python_threads=True)
    ):
        return None
    if scene.has_native(_RUNS_A_COMPUTATION) or not scene.stacks:
        return None
    line = _main_line(scene)
    source = line.get("source", "") if line else ""
    # A wait inside some other native library is not the program's own either.
    on_locks = [any(map(_PYTHON_LOCK.search, s["frames"])) for s in scene.native if s["python"]]
    in_python = all(map(waits_in_python, scene.stacks)) or (on_locks and all(on_locks))
    if scene.kind == Kind.DEADLOCK and in_python:
        sentence = (
            "The threads wait on the program's own locks, queues or children. None is in JAX."
        )
        return Diagnosis("own-lock", sentence, line, users_own=True)
    if scene.kind == Kind.WAITING and scene.stacks[0].get("waits_on") == "python":
        sentence = (
            "The main thread is blocked on one of the program's own locks, queues or children, "
            "and no other thread released it. None is in JAX."
        )
        return Diagnosis("own-lock", sentence, line, users_own=True)
    idle = in_python or re.search(r"\bsleep\(", source) or scene.has_native("sleep")
    if scene.kind == Kind.WAITING and idle:
        return Diagnosis(
            "own-wait", "The program sleeps or waits for input, outside JAX.", line, users_own=True
        )
    plain_loop = re.match(r"(while\b.*|pass|continue|[\w\s+\-*/%=<>]+)$", source)
    if scene.kind == Kind.BUSY and scene.main_thread == "running" and plain_loop:
        sentence = "The program is busy outside JAX: an endless loop, or work that takes longer."
        return Diagnosis("own-loop", sentence, line, users_own=True)
    return None


def _by_kind(scene: Scene) -> Diagnosis | None:
    culprit = next(filter(None, (own_frame(s) for s in scene.stacks if s.get("culprit"))), None)
    line = culprit or _main_line(scene)
    waits_for_jax = scene.main_thread == "waiting" and not any(
        map(waits_in_python, scene.stacks[:1])
    )
    if scene.kind == Kind.COMPILE:
        return Diagnosis("compile", "XLA is still compiling.", line)
    if scene.kind == Kind.MEMORY:
        return Diagnosis("memory", "It went over the memory limit.", line)
    if scene.kind == Kind.BUSY and (scene.has_native(_RUNS_A_COMPUTATION) or waits_for_jax):
        sentence = (
            "A computation is still running. Dispatch is asynchronous, so the line where Python "
            "waits may be later than the one that launched it."
        )
        return Diagnosis("computing", sentence, line)
    if scene.kind in STANDSTILLS and scene.has_native(_IN_A_COLLECTIVE):
        sentence = "A collective waits for devices or processes that never arrive."
        return Diagnosis("collective", sentence, line)
    if scene.outcome == Outcome.FAIL:
        return Diagnosis("check", "The script's own check failed.", line)
    return None


_RULES: tuple[Callable[[Scene], Diagnosis | None], ...] = (
    _callback,
    _at_exit,
    _by_sign,
    _fork,
    _still_moving,
    _users_own,
    _by_kind,
)


def diagnose(scene: Scene) -> Diagnosis | None:
    return next(filter(None, (rule(scene) for rule in _RULES)), None)


def users_lines(scene: Scene, diagnosis: Diagnosis | None) -> Iterator[Frame]:
    """The line that matters most, then each other thread's."""
    culprits_first = sorted(scene.stacks, key=lambda stack: not stack.get("culprit"))
    lines = [diagnosis.line if diagnosis else None, *map(own_frame, culprits_first)]
    yield from {(line["file"], line["line"]): line for line in lines if line}.values()
