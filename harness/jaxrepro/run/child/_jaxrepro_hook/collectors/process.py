"""Say that this process has started, and who its parent is."""

import os
import sys
import threading
import time

from ..core import now_and_in_each_fork, tell


def _announce() -> None:
    tell(
        started=time.time(),
        session=os.getsid(0),
        parent=os.getppid(),
        main_thread=threading.get_ident(),
        forked_after_jax=bool(getattr(sys.modules.get("jax._src.xla_bridge"), "_backends", None)),
    )


def start() -> None:
    now_and_in_each_fork(_announce)
