# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "Daemon threads still inside JAX crash the interpreter's exit"
# related = ["https://github.com/python/cpython/issues/87135"]
# standing = "reproduced"
# cause = "dependency"
# tags = ["founding", "threads", "exit"]
#
# [tool.jaxrepro.configs.default]
# expect = [{ outcome = "crash", kind = ["SIGABRT", "SIGSEGV"], rate = 0.96 }]
#
# [tool.jaxrepro.configs.join]
# role = "workaround"
# about = "stop the threads and join them before the end"
# paste = "stop.set(); [thread.join() for thread in threads]  # last in the program"
# args = ["--join"]
# ///
"""The script ends while daemon threads wait in block_until_ready, and the process dies.

A thread that asks for the GIL during finalization is ended by Python inside take_gil, which
unwinds through jaxlib's C++ frames. We know of no report against jax. It dies in the same function
as the report behind shard_map_threads, but nothing shows that it is that crash.
"""

import os
import sys
import threading

os.environ["JAX_PLATFORMS"] = "cpu"
import jax
import numpy as np

THREADS = 4
square = jax.jit(lambda matrix: matrix @ matrix)
identity = jax.device_put(np.eye(256, dtype=np.float32))
np.testing.assert_array_equal(square(identity), identity)
all_working, stop = threading.Barrier(THREADS + 1), threading.Event()


def work() -> None:
    all_working.wait()
    while not stop.is_set():
        square(identity).block_until_ready()


threads = [threading.Thread(target=work, daemon=True) for _ in range(THREADS)]
for thread in threads:
    thread.start()
all_working.wait()
for _ in range(20):
    square(identity).block_until_ready()
if "--join" in sys.argv:
    stop.set()
    for thread in threads:
        thread.join()
