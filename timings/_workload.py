"""Time one workload's tracing, compiling and steady running apart, and its peak memory.

Under jaxrepro, live processes on several releases take turns; docs/timings.md has the method.
"""

import contextlib
import gc
import math
import os
import resource
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np

TURNS, FEW_TURNS, TURN_S, ENOUGH_S = 24, 3, 0.01, 1.5
ALL_CORES = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else set()
ONE_CORE = set(sorted(ALL_CORES)[-1:])


def _wait_for(request: str) -> None:
    if folder := os.environ.get("JAXREPRO_TURNS"):
        with open(f"{folder}/ask", "w") as ask:
            ask.write(f"{request}\n")
        with open(f"{folder}/go") as go:
            go.readline()


@contextlib.contextmanager
def _running_on(cores: set[int]) -> Iterator[None]:
    def move_threads(to: set[int]) -> None:
        for thread in os.listdir("/proc/self/task") if to else ():
            with contextlib.suppress(ProcessLookupError):
                os.sched_setaffinity(int(thread), to)

    move_threads(cores)
    try:
        yield
    finally:
        move_threads(ALL_CORES)


def _report(name: str, value: float) -> None:
    print(f"METRIC {name}={value:.6g}")


def _typical(samples: list[float]) -> float:
    """The geometric mean of the middle half."""
    outer = len(samples) // 4
    return statistics.geometric_mean(sorted(samples)[outer : len(samples) - outer])


class Workload:
    """With `threads`, it has every core and is timed by the wall clock. Else it has one core, and
    its CPU time counts, which other programs hardly move."""

    def __init__(self, *, threads: bool = False) -> None:
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # two must fit on a GPU
        with _running_on(ALL_CORES if threads else ONE_CORE):  # XLA sizes its pools now
            self.on_gpu = jax.default_backend() != "cpu"
        self._by_wall = threads or self.on_gpu
        self._cores = ALL_CORES if self._by_wall else ONE_CORE
        self._clock = time.perf_counter if self._by_wall else time.process_time
        jax.jit(lambda x: x * 2 + 1)(1.0).block_until_ready()  # starts LLVM

    def size(self, cpu: int, gpu: int) -> int:
        return gpu if self.on_gpu else cpu

    def measure(self, function: Callable[..., Any], *args: Any) -> Any:
        """Returns the result of the jitted `function`, for the caller to check."""
        args, self.jitted = jax.block_until_ready(jax.device_put(args)), jax.jit(function)
        with self._once("trace_s", by_wall=False):
            lowered = self.jitted.lower(*args)
        with self._once("compile_s", by_wall=self._by_wall):
            lowered.compile()
        return self._steady(lambda: self.jitted(*args))

    def measure_eagerly(self, function: Callable[[], Any]) -> Any:
        """Each operation compiles as it is first met, so jax's own events divide the first call."""
        compiles: list[float] = []
        jax.monitoring.register_event_duration_secs_listener(
            lambda event, seconds, **_: compiles.append(seconds * ("backend_compile" in event))
        )
        _wait_for("shared")
        with _running_on(ONE_CORE):
            wall, cpu = time.perf_counter(), time.process_time()
            jax.block_until_ready(function())
            wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        _report("trace_s", cpu * (1 - sum(compiles) / wall))
        _report("compile_s", cpu * sum(compiles) / wall)
        return self._steady(function)

    @contextlib.contextmanager
    def _once(self, name: str, *, by_wall: bool) -> Iterator[None]:
        """In a shared turn all sides work at once on one core, and so meet the very same noise."""
        clock = time.perf_counter if by_wall else time.process_time
        gc.collect()
        _wait_for("alone" if by_wall else "shared")
        with _running_on(ALL_CORES if by_wall else ONE_CORE):
            began = clock()
            yield
            _report(name, clock() - began)

    def _steady(self, call: Callable[[], Any]) -> Any:
        _wait_for("shared")
        jax.block_until_ready(call())
        turns = 2 * TURNS if self._by_wall else TURNS  # the wall clock is noisier
        samples, spent_s = list[float](), 0.0
        with _running_on(self._cores):
            while len(samples) < (turns if spent_s < ENOUGH_S else FEW_TURNS):
                _wait_for("alone")
                began, calls = self._clock(), 0
                while (elapsed_s := self._clock() - began) < TURN_S:
                    result = jax.block_until_ready(call())
                    calls += 1
                samples.append(elapsed_s / calls)
                spent_s += elapsed_s
        _wait_for("done")
        _report("run_s", _typical(samples))
        _report("peak_mb", self._peak_bytes() / 2**20)
        return result

    def _peak_bytes(self) -> float:
        if self.on_gpu:
            return float(sum(each.memory_stats()["peak_bytes_in_use"] for each in jax.devices()))
        unit = 1 if sys.platform == "darwin" else 1024
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


def normal(rng: np.random.Generator, *shape: int) -> Any:
    return rng.standard_normal(shape, np.float32)


def weights(rng: np.random.Generator, *shape: int) -> Any:
    """Scaled to their inputs. numpy draws the same numbers beside every jax, and compiles nothing."""
    return normal(rng, *shape) / np.float32(math.sqrt(math.prod(shape[:-1])))


def starting_point(rng: np.random.Generator, shapes: Any) -> Any:
    """Parameters for a tree of shapes: biases are zero, and scales one."""

    def fill(path: Any, leaf: Any) -> Any:
        if leaf.ndim > 1 and "bias" not in str(path[-1]):
            return weights(rng, *leaf.shape)
        return np.full(leaf.shape, "scale" in str(path[-1]), leaf.dtype)

    return jax.tree_util.tree_map_with_path(fill, shapes)
