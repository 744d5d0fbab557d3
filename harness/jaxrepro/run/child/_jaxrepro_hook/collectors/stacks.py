"""Have Python write its stacks at a crash, or when the harness asks. That needs no ptrace."""

import faulthandler
import os

from ..core import now_and_in_each_fork, open_lasting_log

PR_SET_PTRACER = 0x59616D61


def _arm() -> None:
    try:
        faulthandler.enable(open_lasting_log("fatal"), all_threads=True)
        dump_signal = int(os.environ["JAXREPRO_DUMP_SIGNAL"])
        faulthandler.register(dump_signal, open_lasting_log("dump"), all_threads=True)
        if os.path.isdir("/proc/sys/kernel/yama"):
            import ctypes

            # Under Yama only an ancestor may look into a process, and pystack is none.
            harness = ctypes.c_ulong(int(os.environ["JAXREPRO_TRACER"]))
            ctypes.CDLL(None).prctl(PR_SET_PTRACER, harness, 0, 0, 0)
    except (OSError, KeyError, ImportError):
        pass


def start() -> None:
    now_and_in_each_fork(_arm)
