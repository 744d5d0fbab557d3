"""Say that this process has started, and who its parent is."""

import os
import threading
import time

from ..core import now_and_in_each_fork, tell


def _announce() -> None:
    tell(
        started=time.time(),
        session=os.getsid(0),
        parent=os.getppid(),
        main_thread=threading.get_ident(),
    )


def start() -> None:
    now_and_in_each_fork(_announce)
