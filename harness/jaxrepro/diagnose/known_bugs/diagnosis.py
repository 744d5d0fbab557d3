"""A sentence in plain words, where the stacks support one. General rules are here, and a
reproducer states the signs of its own bug.
"""

import functools
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from jaxrepro.programs.endings import STANDSTILLS, Kind, Outcome
from jaxrepro.programs.facts import Sign
from jaxrepro.programs.targets import load_corpus
from jaxrepro.run.record import Record, is_accelerator
from jaxrepro.run.verdict.missing_api import lacking_name
from jaxrepro.run.verdict.native import NativeStack
from jaxrepro.run.verdict.outcome import DURING_EXIT
from jaxrepro.run.verdict.samples import Activity
from jaxrepro.run.verdict.stacks import (
    Frame,
    Stack,
    is_callback_entry,
    is_in_jax,
    own_frame,
    waits_in_python,
)

_JAX_NATIVE = re.compile(r"\b(xla|jax|tsl|gloo|pjrt|Eigen|ynn\w*)::|^(xnn|ynn)_")
_PYTHON_LOCK = re.compile(r"PyThread_acquire_lock|_PyMutex|_PyParkingLot|os_waitpid")
_TRACING = re.compile(r"trace_to_(sub)?jaxpr|lower_jaxpr_to_module")
_INTERPRETER = re.compile(r"_?Py[A-Z_]|run_eval_code_obj|nanobind::|jax::")
_RUNS_A_COMPUTATION = re.compile(
    r"Thunk|CpuExecutable|PjRtCpu\w*Executable|TfrtCpuExecutable|GpuExecutable"
    r"|cu(Stream|Event|Ctx)Synchronize"
)
_IN_A_COLLECTIVE = re.compile(r"Rendezvous|CollectiveThunk::|Communicator::")
_SHARES_BETWEEN_GPUS = re.compile(r"[nr]ccl[A-Z]")
_OWN_MISTAKES = (
    *("NameError", "UnboundLocalError", "SyntaxError", "IndentationError", "TabError"),
    *("FileNotFoundError", "IsADirectoryError", "NotADirectoryError"),
)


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
    has_accelerator: bool = False
    jax_frames: list[Frame] = field(default_factory=list)  # if jax's Python raised it

    @classmethod
    def of(cls, record: Record) -> "Scene":
        has_accelerator, kind = is_accelerator(record.get("backend")), record["kind"]
        if has_accelerator and kind == Kind.BUSY and record.get("main_thread") == "waiting":
            kind = Kind.WAITING  # a driver's threads spin while they wait
        return cls(
            record["outcome"],
            kind,
            record["message"],
            record["jax"],
            record["stacks"],
            record.get("native", []),
            record.get("main_thread"),
            has_accelerator,
            record.get("jax_frames", []),
        )

    def has_native(self, pattern: str | re.Pattern[str], *, python_threads: bool = False) -> bool:
        stacks = (stack for stack in self.native if stack["python"] or not python_threads)
        return any(re.search(pattern, frame) for stack in stacks for frame in stack["frames"])

    def callbacks(self) -> Iterator["Scene"]:
        """Give the scene as each thread that is inside a callback sees it."""
        native = [stack for stack in self.native if stack["python"] and not stack["main"]]
        for stack in self.stacks:
            for depth in [i for i, f in enumerate(stack["frames"]) if is_callback_entry(f)][:1]:
                inside: Stack = {**stack, "frames": stack["frames"][: depth + 1]}
                yield replace(self, stacks=[inside], native=native)

    def part_with(self, sign: Sign) -> "Scene | None":
        """Give the whole scene, or the callback, that shows the sign."""
        parts = self.callbacks() if sign.in_callback else [self]
        return next((part for part in parts if part._matches(sign)), None)

    def _matches(self, sign: Sign) -> bool:
        frames = [f"{f['file']} {f['function']}" for stack in self.stacks for f in stack["frames"]]
        tops = (frame for stack in self.stacks for frame in stack["frames"][:1])
        innermost = [f"{frame['function']} {frame.get('source', '')}" for frame in tops]
        return (
            (not sign.kinds or bool({self.outcome, self.kind} & set(sign.kinds)))
            and all(map(self.has_native, sign.native))
            and not any(map(self.has_native, sign.not_native))
            and all(any(re.search(pattern, each) for each in frames) for pattern in sign.python)
            and all(
                any(re.search(pattern, each) for each in innermost) for pattern in sign.innermost
            )
        )


@dataclass(frozen=True)
class Diagnosis:
    pattern: str
    sentence: str
    line: Frame | None = None
    specific: bool = False  # particular enough that two failures which share it are one bug
    users_own: bool = False
    advice: str = ""  # what to change in the program


def _main_line(scene: Scene) -> Frame | None:
    return next(filter(None, map(own_frame, scene.stacks)), None)


def _waiting_callback(scene: Scene) -> Diagnosis | None:
    for callback in scene.callbacks() if scene.kind in STANDSTILLS else ():
        (stack,) = callback.stacks
        if waits_in_python(stack) or re.search(r"\bsleep\(", stack["frames"][0].get("source", "")):
            sentence = "A callback waits in its own Python code, and holds up its computation."
            return Diagnosis("callback-waits", sentence, _main_line(callback) or _main_line(scene))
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
    # A job that we did not start does not say how it was made, but a spawned child has threads.
    alone = {s["process"] for s in scene.native if s["process"]} - {
        s["process"] for s in scene.native if not s["main"]
    }
    for stack in stuck if scene.kind in STANDSTILLS else []:
        is_still = scene.kind == Kind.DEADLOCK or stack.get("waits_on") == "jax"
        waits_for_jax = scene.has_native(_JAX_NATIVE, python_threads=True)
        if stack.get("forked_after_jax"):
            is_the_cause = waits_for_jax or is_in_jax(stack["frames"][0])
        else:
            is_the_cause = waits_for_jax and stack["process"] in alone
        if is_still and is_the_cause:
            sentence = "A forked child waits for JAX's threads, which a fork does not copy."
            advice = "Start the child with spawn, or fork it before the first computation."
            line = own_frame(stack)
            return Diagnosis("fork-after-jax", sentence, line, True, True, advice)
    return None


@functools.cache
def _signs_in_corpus() -> list[Sign]:
    """List the signs, with those that ask most first."""
    signs = (sign for target in load_corpus() for sign in target.facts.signs)
    return sorted(signs, key=lambda sign: (not sign.in_callback, -len(sign.patterns)))


def _by_sign(scene: Scene) -> Diagnosis | None:
    for sign in _signs_in_corpus():
        if not sign.only_matches and (part := scene.part_with(sign)):
            line = _main_line(part) or _main_line(scene)
            return Diagnosis(sign.diagnosis, sign.says, line, specific=True)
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


def _own_mistake(scene: Scene) -> Diagnosis | None:
    """An error that no release of a library explains, in the program's own code."""
    raised = (stack["frames"] for stack in scene.stacks if stack.get("culprit"))
    frames = (f for each in raised for f in each if not f["file"].startswith(("python3", "<")))
    frame = next(frames, None)
    if frame is None or "source" not in frame:
        return None
    if (name := lacking_name(scene.kind, scene.message)) and "." not in name:
        sentence = f"The program imports {name}, which is not installed."
        return Diagnosis("not-installed", sentence, frame, users_own=True)
    sentence = "The error is raised by the program's own code, and not by a library."
    is_own = scene.kind in _OWN_MISTAKES
    return Diagnosis("own-error", sentence, frame, users_own=True) if is_own else None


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
    if scene.kind == Kind.DEVICE_MEMORY:
        return Diagnosis("device-memory", "The accelerator ran out of memory.", line)
    # A device's work cannot be seen from here, and the host waits for it in either way.
    on_a_device = scene.has_accelerator and scene.kind in (Kind.BUSY, Kind.WAITING)
    if on_a_device and any(map(scene.has_native, (_IN_A_COLLECTIVE, _SHARES_BETWEEN_GPUS))):
        sentence = (
            "A computation on several devices has not ended. One of its collectives may be "
            "waiting for a device or a process that never arrives."
        )
        return Diagnosis("collective", sentence, line)
    if (on_a_device or scene.kind == Kind.BUSY) and (
        scene.has_native(_RUNS_A_COMPUTATION) or waits_for_jax
    ):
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
    _waiting_callback,
    _at_exit,
    _by_sign,
    _fork,
    _still_moving,
    _users_own,
    _own_mistake,
    _by_kind,
)


def diagnose(scene: Scene) -> Diagnosis | None:
    return next(filter(None, (rule(scene) for rule in _RULES)), None)


def users_lines(scene: Scene, diagnosis: Diagnosis | None) -> Iterator[Frame]:
    """The line that matters most, then each other thread's."""
    culprits_first = sorted(scene.stacks, key=lambda stack: not stack.get("culprit"))
    lines = [diagnosis.line if diagnosis else None, *map(own_frame, culprits_first)]
    yield from {(line["file"], line["line"]): line for line in lines if line}.values()
