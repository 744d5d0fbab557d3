# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "Two threads that psum over one mesh of two processes abort in gloo"
# standing = "reproduced"
# cause = "usage"
# releases = "0.4.27.."
# otherwise = "this release has no option that selects gloo"
# tags = ["founding", "shard_map", "threads", "distributed"]
# timeout = 20
#
# [tool.jaxrepro.configs.default]
# expect = [
#   { jax = "0.4.27..0.12.0.1", outcome = "crash", kind = ["SIGABRT", "SIGSEGV"], rate = 0.97 },
#   { jax = "0.4.27..0.12.0.1", outcome = "error", kind = "1", rate = 0.02 },
# ]
#
# [tool.jaxrepro.configs.one_thread]
# role = "control"
# about = "the same collectives, one after the other"
# args = ["--one-thread"]
# ///
"""In each of two processes, two threads run collectives of different sizes over the same mesh.

Nothing makes the processes launch them in the same order, so gloo pairs one process's small
message with the other's large one. Now and then the threads collide earlier, while connecting, and
that raises instead. We know of no report of this. It is near the report behind shard_map_threads,
but nothing shows that it is that crash.
"""

import functools
import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

os.environ["JAX_PLATFORMS"] = "cpu"
import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

try:
    from jax import shard_map
except ImportError:
    from jax.experimental.shard_map import shard_map

ROUNDS = 100
if "jax_cpu_collectives_implementation" not in jax.config.values:
    print("this release has no option that selects gloo")
    sys.exit(77)
if "RANK" not in (role := sys.argv[1:]):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"127.0.0.1:{server.getsockname()[1]}"
    command = [sys.executable, __file__, *role, "RANK"]
    ranks = [subprocess.Popen([*command, str(rank), address]) for rank in (0, 1)]
    # The first to fail is the cause; the other only loses its peer.
    status = os.waitstatus_to_exitcode(os.wait()[1]) or os.waitstatus_to_exitcode(os.wait()[1])
    for process in ranks:
        process.kill()
    sys.exit(status)

jax.config.update("jax_cpu_collectives_implementation", "gloo")
xla = jax._src.lib.xla_client._xla  # gloo would listen on the host's public address
on_loopback = functools.partial(xla.make_gloo_tcp_collectives, hostname="127.0.0.1")
xla.make_gloo_tcp_collectives = on_loopback
jax.distributed.initialize(role[-1], 2, int(role[-2]), coordinator_bind_address=role[-1])
mesh, rows = Mesh(np.array(jax.devices()), ("x",)), PartitionSpec("x")
add_up = jax.jit(
    shard_map(lambda a: jax.lax.psum(a, "x"), mesh=mesh, in_specs=rows, out_specs=rows)
)


def repeat(width: int) -> None:
    ones = np.ones((2, width), np.float32)
    placed = jax.make_array_from_callback(ones.shape, NamedSharding(mesh, rows), ones.__getitem__)
    for _ in range(ROUNDS):
        assert (np.asarray(add_up(placed).addressable_shards[0].data) == 2).all()


with ThreadPoolExecutor(1 if "--one-thread" in role else 2) as pool:
    list(pool.map(repeat, (64, 4096)))
