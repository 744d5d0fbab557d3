# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "A process that raises cannot exit while its peer is in a collective"
# related = ["https://github.com/marin-community/marin/pull/8295"]
# standing = "reproduced"
# cause = "jax"
# releases = "0.4.27.."
# otherwise = "this release has no option that selects gloo"
# tags = ["distributed", "exit"]
# timeout = 12
#
# [tool.jaxrepro.configs.default]
# expect = [{ jax = "0.4.27..", outcome = "hang" }]
#
# [tool.jaxrepro.configs.skip_atexit]
# role = "workaround"
# about = "an excepthook that calls os._exit"
# paste = "sys.excepthook = lambda *error: (print(*error, file=sys.stderr, flush=True), os._exit(1))"
# args = ["--skip-atexit"]
# releases = "0.4.27.."
# otherwise = "nothing to work around here"
#
# [[tool.jaxrepro.signs]]
# diagnosis = "exit-waits-for-peers"
# says = "One process is exiting, and waits in jax's shutdown for the others. Look for an exception in its output."
# kinds = ["hang"]
# python = ["jax/_src/distributed.py shutdown"]
# ///
"""One of two processes dies of an ordinary exception, and the job hangs instead of failing.

jax's atexit handler enters the shutdown barrier even after an uncaught exception, and waits there
for the peer. The peer waits for it in the next collective, with every connection and heartbeat
still healthy. So the launcher sees no exit until the barrier times out, by default after five
minutes. An excepthook that calls os._exit cures it. We know of no report in jax's tracker; the
related thread is a training library's review of the same trap in its own exit handler.
"""

import functools
import os
import socket
import subprocess
import sys

if "RANK" not in (role := sys.argv[1:]):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"127.0.0.1:{server.getsockname()[1]}"
    command = [sys.executable, __file__, *role, "RANK"]
    peer = subprocess.Popen([*command, "0", address])
    failing = subprocess.run([*command, "1", address], stderr=subprocess.PIPE, text=True)
    peer.kill()  # as a launcher does when one process has failed
    peer.wait()
    if failing.returncode == 77:
        sys.exit(77)
    assert failing.returncode == 1 and "IndexError" in failing.stderr, failing.stderr
    sys.exit()

os.environ["JAX_PLATFORMS"] = "cpu"
import jax
import numpy as np

if "jax_cpu_collectives_implementation" not in jax.config.values:
    print("this release has no option that selects gloo")
    sys.exit(77)
if "--skip-atexit" in role:

    def report_and_exit(*error: object) -> None:
        print(*error, file=sys.stderr, flush=True)
        os._exit(1)

    sys.excepthook = report_and_exit

jax.config.update("jax_cpu_collectives_implementation", "gloo")
xla = jax._src.lib.xla_client._xla  # gloo would listen on the host's public address
on_loopback = functools.partial(xla.make_gloo_tcp_collectives, hostname="127.0.0.1")
xla.make_gloo_tcp_collectives = on_loopback
rank, address = int(role[-2]), role[-1]
jax.distributed.initialize(address, 2, rank, [0], coordinator_bind_address=address)

add_up = jax.pmap(lambda x: jax.lax.psum(x, "ranks"), "ranks")
batches = np.ones((2 - rank, 1), np.float32)  # the second process is one batch short
for step in range(2):
    assert np.asarray(add_up(batches[step])) == 2
