"""Name each thread that Python starts."""

from __future__ import annotations

import itertools
import threading

from ..core import tell

MAX_THREADS = 2000  # a server can start one for each request


def start() -> None:
    # The new thread calls this itself, so that no frame of ours stays on its stack.
    set_native_id, count = getattr(threading.Thread, "_set_native_id", None), itertools.count()
    if set_native_id is None:
        return

    def announce(thread: threading.Thread) -> None:
        set_native_id(thread)
        # A dummy stands for a native thread, such as XLA's when a callback logs.
        if not isinstance(thread, threading._DummyThread) and next(count) < MAX_THREADS:
            facts = threading.get_ident(), str(thread.name)[:100], thread.daemon
            tell(**{f"thread {thread.native_id}": facts})

    threading.Thread._set_native_id = announce  # type: ignore[attr-defined]
