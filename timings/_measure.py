"""What the timing scripts share. Each process prints one sample of each of its metrics."""

import time
from collections.abc import Callable

ROUNDS = 5
MIN_ROUND_S = 0.015


def report(name: str, seconds: float) -> None:
    print(f"METRIC {name}={seconds:.6g}")


def once(name: str, call: Callable[[], object]) -> None:
    """For what a process can do only once, such as a compile."""
    began = time.perf_counter()
    call()
    report(name, time.perf_counter() - began)


def steady(name: str, call: Callable[[], object], per: int = 1) -> None:
    """Seconds for one of the `per` operations in a warm `call`, which must block on its result.

    The best round counts: other work on the machine only ever adds time.
    """
    call()
    best = float("inf")
    for _ in range(ROUNDS):
        began, calls = time.perf_counter(), 0
        while (elapsed := time.perf_counter() - began) < MIN_ROUND_S or not calls:
            call()
            calls += 1
        best = min(best, elapsed / calls)
    report(name, best / per)


def warm_compiler() -> None:
    """Start the backend and LLVM, so that the next compile is timed alone."""
    import jax

    jax.jit(lambda x: x * 2 + 1)(1.0).block_until_ready()
