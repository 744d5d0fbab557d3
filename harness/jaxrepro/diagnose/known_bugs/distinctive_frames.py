"""The native functions that set one failure apart from others. Pure."""

import itertools
import re

from jaxrepro.diagnose.known_bugs.diagnosis import Scene
from jaxrepro.programs.endings import Kind, Outcome
from jaxrepro.run.verdict.native import NativeStack

PER_THREAD = 6
# Waiting, dying, allocating and calling look the same in every bug.
_COMMONPLACE = re.compile(
    r"_|Py[A-Z_]\w*$|(std|absl|nanobind|pybind11|Eigen|tsl)::|Absl|llvm::Small"
    r"|jax::PjitFunction::Call|.*CpuCallback|xla::ffi::(Call|Handler|Invoke|internal)"
)
# libc and CPython name their functions in plain lower case. These libraries do too.
_PLAIN_C = re.compile(r"[a-z]\w*")
_NUMERICAL_C = re.compile(r"(lapack|blas|ynn|xnn|dnnl|nccl|cu[A-Z]).*|.*[^_]_")
# From here outwards, every computation has the same stack.
_RUNTIME = re.compile(r"Thunk(Executor)?::|Executable::")
# And from here, every compile.
_PIPELINE = re.compile(r"HloPassPipeline::|Compiler::|ThunkEmitter::|PassManager|PassModel")
_AT_WORK = re.compile(rf"{_RUNTIME.pattern}|Compiler::")
_WAITS_FOR_OTHERS = re.compile(r"BlockUntilReady|Semaphore::|Communicator|Collective")
# Classes have moved between these, and scipy has come to prefix its LAPACK.
_CHANGING_PREFIX = re.compile(r"^(jax::|xla::|scipy_)")


def _is_distinctive(name: str) -> bool:
    plain = _PLAIN_C.fullmatch(name) and not _NUMERICAL_C.fullmatch(name)
    return not (plain or _COMMONPLACE.match(name))


def _is_at_fault(stack: NativeStack, scene: Scene) -> bool:
    if scene.outcome != Outcome.HANG:
        return stack["culprit"]
    frames = " ".join(stack["frames"])
    if _WAITS_FOR_OTHERS.search(frames):
        return False
    # A Python thread that still moves is somewhere else at each look.
    return bool(_AT_WORK.search(frames)) or (stack["python"] and scene.kind == Kind.DEADLOCK)


def distinctive_functions(scene: Scene, per_thread: int | None = PER_THREAD) -> set[str]:
    """The innermost ones of each thread at fault."""
    found: set[str] = set()
    for stack in (each for each in scene.native if _is_at_fault(each, scene)):
        inner = itertools.takewhile(lambda name: not _RUNTIME.search(name), stack["frames"])
        if scene.kind == Kind.COMPILE:
            inner = itertools.takewhile(lambda name: not _PIPELINE.search(name), inner)
        names = (_CHANGING_PREFIX.sub("", name) for name in inner if _is_distinctive(name))
        found.update(list(dict.fromkeys(names))[:per_thread])
    return found
