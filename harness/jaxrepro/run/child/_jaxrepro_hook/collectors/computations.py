"""Save each module, and the inputs and results of computations, under the user's line.

A visit is one execution of one line. The first visits to each line are saved, then ever fewer.
With a focus, only one visit is saved. If the run is to end there, that takes in all that it calls.
"""

from __future__ import annotations

import ast
import hashlib
import json
import os
import re
import sys
import threading
from collections import Counter

from ..core import FOLDER, after_jax_import
from ..internals import if_it_fits, name_of, plain_name, wrap, wrap_calls
from ..whose import site_of, users_frames

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any

KEPT = os.path.join(FOLDER, "kept")
MAX_BYTES, MAX_ARRAY_BYTES = 400 * 2**20, 64 * 2**20
MAX_VISITS, MAX_CALLS, MAX_CALLS_IN_A_VISIT = 3000, 20_000, 300
FIRST_VISITS, SAMPLE_SIZE = 3, 100_000
_focus = ast.literal_eval(os.environ.get("JAXREPRO_FOCUS", "None"))  # a stack, and a visit's number
_ends_at_focus = "JAXREPRO_END_AT_FOCUS" in os.environ
_totals: Counter[str] = Counter()
_visits: Counter[object] = Counter()  # to each stack of the user's lines
_modules: dict[int, str | None] = {}  # by executable


class _Visit(threading.local):
    stack: tuple[tuple[str, int], ...] = ()
    number = calls = instruction = 0
    callee: FrameType | None = None
    is_saved = is_busy = False


_visit = _Visit()


def _write(**row: object) -> None:
    with open(os.path.join(KEPT, "calls.jsonl"), "a") as file:
        file.write(json.dumps(row) + "\n")


def _keep(data: Any, suffix: str) -> str | None:
    """Save the data and give its file's name, or None once the run has used up its share."""
    name = hashlib.sha1(data, usedforsecurity=False).hexdigest()[:16] + suffix
    if not os.path.exists(path := os.path.join(KEPT, name)):
        if _totals["bytes"] + len(data) > MAX_BYTES:
            return None
        _totals["bytes"] += len(data)
        with open(path, "wb") as file:
            file.write(data)
    return name


def _saved(value: Any) -> dict[str, object] | None:
    numpy, dtypes = sys.modules["numpy"], sys.modules["jax"].dtypes
    try:
        array = numpy.array(getattr(value, "_base_array", value))  # a random key wraps an array
        dtype = dtypes.canonicalize_dtype(array.dtype)
        stored = dtype if dtype.isbuiltin == 1 else numpy.dtype("float32")  # as bfloat16 is not
        step = array.size // SAMPLE_SIZE | 1 if array.nbytes > MAX_ARRAY_BYTES else 1
        data = array.reshape(-1)[::step].astype(stored).tobytes()
    except Exception:
        return None  # a token, a deleted array, or one on another host
    file = _keep(data, ".bin")
    return {"file": file, "stored": stored.name, "dtype": dtype.name, "shape": array.shape}


def _follow_the_program() -> None:
    """Begin a new visit if the line has changed, or has gone round a loop."""
    frames = list(users_frames())[::-1]
    lines = [site_of(frame)[:2] for frame in frames]
    if _ends_at_focus and tuple(lines[: len(_focus[0])]) == _focus[0]:
        del frames[len(_focus[0]) :], lines[len(_focus[0]) :]
    callee = sys._getframe()
    while frames and callee.f_back and callee.f_back is not frames[-1]:
        callee = callee.f_back
    instruction = frames[-1].f_lasti if frames else 0
    came_round = callee is not _visit.callee and instruction <= _visit.instruction
    if came_round or tuple(lines) != _visit.stack:
        if _ends_at_focus and _visit.is_saved:
            os._exit(0)
        _visit.stack, _visit.calls = tuple(lines), 0
        number = _visit.number = _visits[_visit.stack]
        _visits[_visit.stack] += 1
        _totals["visits"] += 1
        is_due = number < FIRST_VISITS or not number & (number - 1)
        _visit.is_saved = (_visit.stack, number) == _focus if _focus else is_due
    _visit.callee, _visit.instruction = callee, instruction


def _is_watching(_: object = None) -> bool:
    return _totals["visits"] < MAX_VISITS and _totals["calls"] < MAX_CALLS


def _compile(
    original: Any, backend: Any, module: Any, devices: Any, *args: Any, **more: Any
) -> Any:
    file = None
    with if_it_fits("modules"):
        if _is_watching():
            _follow_the_program()
            # A new shape is as good as a new line.
            _visit.is_saved |= not (_focus or _visit.calls)
        if _is_watching() and not _focus:
            file = _keep(module.operation.get_asm(enable_debug_info=False).encode(), ".mlir")
            name = name_of(module)
            located = module.operation.get_asm(enable_debug_info=True, large_elements_limit=1)
            made_by = sorted(set(re.findall(r"-packages/(\w+)", located)))
            _write(stack=_visit.stack, visit=_visit.number, name=name, module=file, made_by=made_by)
    executable = original(backend, module, devices, *args, **more)
    _modules[id(executable)] = file
    with if_it_fits("modules"):
        _write(stack=(), visit=0, compiled=True)
    return executable


def _before(call: Any, args: tuple[Any, ...]) -> dict[str, object] | None:
    _follow_the_program()
    _totals["calls"] += 1
    _visit.calls += 1
    if not _is_watching():
        _write(stopped=True)
    if _visit.calls > MAX_CALLS_IN_A_VISIT and _ends_at_focus and _visit.is_saved:
        os._exit(0)
    if not (_visit.is_saved and _visit.stack) or _visit.calls > MAX_CALLS_IN_A_VISIT:
        return None
    row = {
        "stack": _visit.stack,
        "visit": _visit.number,
        "name": plain_name(call.name),
        "module": _modules.get(id(call.xla_executable)),
        "inputs": [_saved(arg) for index, arg in enumerate(args) if index in call.kept_var_idx],
        "is_last_saved": _visit.calls == MAX_CALLS_IN_A_VISIT,
    }
    _write(**row)  # in case the call never returns
    return row


def _execute(execute: Any, call: Any, *args: Any) -> Any:
    if _visit.is_busy or not _is_watching():
        return execute(call, *args)
    _visit.is_busy, row = True, None
    try:
        with if_it_fits("computations"):
            row = _before(call, args)
        results = execute(call, *args)
        with if_it_fits("computations"):
            if row:
                _write(**row, outputs=list(map(_saved, results)))
        return results
    finally:
        _visit.is_busy = False


def _watch(_: object) -> None:
    with if_it_fits("modules"):
        wrap("compiler", "compile_or_get_cached", _compile)
    with if_it_fits("computations"):
        wrap_calls(_execute, _is_watching)


def start() -> None:
    after_jax_import.append(_watch)
