"""The guard's hooks into jax and os.fork.

A cached jitted call never enters Python. So callbacks run with jit disabled, where every operation
passes through Primitive.bind; code outside callbacks runs as it always does.
"""

from __future__ import annotations

import contextlib
import importlib
import itertools
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

from .findings import (
    Finding,
    HazardError,
    callers_line,
    calls_jitted_function,
    is_blamable,
    is_installed,
    line_inside_jax,
    outwards,
    where_jax_is_entered,
)

# What compiled code calls, by name, to reach the user's function.
_CALLBACK_RUNNERS = (
    ("jax._src.callback", "pure_callback_impl"),
    ("jax._src.callback", "io_callback_impl"),
)
_LOOKS_AT_THREADS = 10


class CannotHook(RuntimeError):
    """This jax's internals are not those that the guard knows."""


class Guard:
    def __init__(
        self, *, strict: bool = False, on_finding: Callable[[Finding], None] | None = None
    ) -> None:
        self.findings: list[Finding] = []
        self._strict, self._on_finding = strict, on_finding
        self._originals: list[tuple[object, str, object]] = []
        self._lock = threading.Lock()
        self._thread = threading.local()
        # Where each callback was handed to jax: the line to blame if it has none of its own.
        self._made_at: dict[int, tuple[object, tuple[str, int]]] = {}
        self._first_in_library: dict[tuple[str, int], tuple[str, int]] = {}

    def install(self) -> None:
        jax = importlib.import_module("jax")
        try:
            core = importlib.import_module("jax._src.core")
            backends = importlib.import_module("jax._src.xla_bridge")
            _ = backends._backends
            for module, name in _CALLBACK_RUNNERS:
                self._patch(
                    importlib.import_module(module), name, lambda run: self._runner(run, jax)
                )
            debug_callback = importlib.import_module("jax._src.debugging").debug_callback_p
            self._patch(debug_callback, "impl", lambda run: self._runner(run, jax))
            self._patch(core.Primitive, "bind", lambda bind: self._bind(bind, core.Tracer))
        except (ImportError, AttributeError) as error:
            self.uninstall()
            version = getattr(jax, "__version__", "of unknown version")
            raise CannotHook(f"the guard cannot hook jax {version}: {error}") from error
        for name in ("fork", "forkpty"):
            self._patch(os, name, lambda fork: self._fork(fork, backends))

    def uninstall(self) -> None:
        while self._originals:
            setattr(*self._originals.pop())

    def check_daemon_threads(self) -> None:
        """Report daemon threads in JAX.

        Call it just before exit, where there is no spot to raise at.
        """
        daemons = {thread.ident for thread in threading.enumerate() if thread.daemon}
        for _ in range(_LOOKS_AT_THREADS):
            for ident, frame in sys._current_frames().items():
                if ident in daemons and (line := line_inside_jax(frame)):
                    daemons.remove(ident)
                    self._note(Finding(*line, "daemon-thread-in-jax"))
            if not daemons:
                break
            time.sleep(0.005)

    def _patch(self, owner: object, name: str, wrap: Callable[[Any], object]) -> None:
        original = getattr(owner, name)
        self._originals.append((owner, name, original))
        setattr(owner, name, wrap(original))

    def _note(self, finding: Finding) -> None:
        with self._lock:
            if finding in self.findings:
                return
            self.findings.append(finding)
        if self._on_finding:
            self._on_finding(finding)

    def _report(self, finding: Finding) -> None:
        self._note(finding)
        if self._strict:
            raise HazardError(str(finding))

    def _runner(self, run: Any, jax: Any) -> Any:
        def runner(*args: Any, callback: Any, **params: Any) -> Any:
            def watched(*values: Any, **named: Any) -> Any:
                outer, profiler = getattr(self._thread, "callback", None), sys.getprofile()
                self._thread.callback = callback, sys._getframe()
                try:
                    with jax.disable_jit():
                        if profiler is None:
                            sys.setprofile(self._on_call)
                        return callback(*values, **named)
                finally:
                    if profiler is None:
                        sys.setprofile(None)
                    self._thread.callback = outer

            return run(*args, callback=watched, **params)

        return runner

    def _on_call(self, frame: FrameType, event: str, _: object) -> None:
        """Notice a call of a jitted function inside a callback.

        With jit disabled, a jitted function given numpy arrays may bind nothing at all.
        """
        caller = frame.f_back
        if event == "call" and caller and is_blamable(caller) and calls_jitted_function(caller):
            self._report_work()

    def _report_work(self) -> None:
        callback, entry = self._thread.callback
        # On the main thread, the frames beyond the entry are the computation's caller.
        inside = list(itertools.takewhile(lambda f: f is not entry, outwards(sys._getframe())))
        made_at = self._made_at.get(id(callback), (None, ("<unknown>", 0)))[1]
        line = where_jax_is_entered(inside[::-1]) or made_at
        if is_installed(line[0]):  # one line is enough to name a library's callback
            line = self._first_in_library.setdefault(made_at, line)
        self._report(Finding(*line, "jax-in-callback"))

    def _bind(self, bind: Any, tracer: type) -> Any:
        def watched_bind(primitive: Any, /, *args: Any, **params: Any) -> Any:
            if "callback" in params and id(params["callback"]) not in self._made_at:
                self._made_at[id(params["callback"])] = params["callback"], callers_line()
            in_callback = getattr(self._thread, "callback", None)
            if in_callback and not any(isinstance(arg, tracer) for arg in args):
                self._report_work()
            return bind(primitive, *args, **params)

        return watched_bind

    def _fork(self, fork: Any, backends: Any) -> Any:
        def watched_fork() -> Any:
            if backends._backends:
                self._report(Finding(*callers_line(), "fork-after-jax"))
            return fork()

        return watched_fork


@contextlib.contextmanager
def guard(*, strict: bool = False) -> Iterator[Guard]:
    """Collect findings while the block runs, or with `strict`, raise HazardError at each."""
    watching = Guard(strict=strict)
    watching.install()
    try:
        yield watching
        # Callbacks of computations that are still queued belong to the block too.
        importlib.import_module("jax").effects_barrier()
    finally:
        watching.uninstall()
