# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "Two threads run shard_map on two disjoint meshes"
# standing = "watch"
# cause = "jax"
# tags = ["founding", "shard_map", "threads"]
#
# [tool.jaxrepro.configs.default]
#
# [tool.jaxrepro.configs.lock]
# role = "workaround"
# about = "a lock around each call, as suggested upstream"
# paste = "with lock: step(placed).block_until_ready()  # one threading.Lock for all threads"
# args = ["--lock"]
#
# [tool.jaxrepro.configs.two_processes]
# about = "jax.distributed on loopback, each mesh across both processes"
# args = ["--processes", "2"]
#
# [tool.jaxrepro.configs.profiler]
# about = "with the profiler server, which listens on every interface"
# tags = ["profiler"]
# args = ["--profiler"]
#
# [tool.jaxrepro.configs.soak]
# about = "ten minutes on large arrays, in two processes"
# tags = ["slow"]
# args = ["--processes", "2", "--side", "2048", "--seconds", "600"]
# timeout = 900
# cores = 2
#
# [tool.jaxrepro.configs.soak_one_process]
# about = "ten minutes on large arrays, in one process"
# tags = ["slow"]
# args = ["--side", "2048", "--seconds", "600"]
# timeout = 900
# cores = 2
#
# [tool.jaxrepro.configs.gpu]
# about = "on two or more real GPUs, at the report's size"
# needs = ["gpu"]
# packages = ["jax[cuda12]"]
# releases = "..0.12.1,0.12.3.."
# otherwise = "the package index lacks this release's CUDA plugin"
# args = ["--gpu", "--side", "8192"]
# timeout = 600
# ///
"""One thread adds on a 1-D mesh while another multiplies on a 2-D mesh, and both read shards.

Reported in December 2025, though we know of no report to link: SIGSEGV in take_gil after 5 to 10
minutes of a multi-node GPU job with a profiler server. We have no such cluster and have never seen
it fail on host devices. daemon_threads_at_exit and gloo_threads_psum are real failures nearby.
"""

import argparse
import contextlib
import functools
import os
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

parser = argparse.ArgumentParser()
for switch in ("--lock", "--profiler", "--gpu"):
    parser.add_argument(switch, action="store_true")
for name, default in {"processes": 1, "side": 256, "seconds": 0, "rank": 0, "port": 0}.items():
    parser.add_argument(f"--{name}", type=int, default=default)
args = parser.parse_args()
if not args.gpu:
    os.environ["JAX_PLATFORMS"] = "cpu"
    count = f"--xla_force_host_platform_device_count={8 // args.processes} "
    os.environ["XLA_FLAGS"] = count + os.getenv("XLA_FLAGS", "")
import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

try:
    from jax import shard_map
except ImportError:
    from jax.experimental.shard_map import shard_map

ROUNDS = 200


def skip(reason: str) -> None:
    print(reason)
    sys.exit(77)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


def join_on_loopback(address: str) -> None:
    jax.config.update("jax_cpu_collectives_implementation", "gloo")
    xla = jax._src.lib.xla_client._xla  # gloo would listen on the host's public address
    on_loopback = functools.partial(xla.make_gloo_tcp_collectives, hostname="127.0.0.1")
    xla.make_gloo_tcp_collectives = on_loopback
    jax.distributed.initialize(address, 2, args.rank, coordinator_bind_address=address)


def repeat(function: Any, mesh: Mesh, expected: float) -> None:
    spec, shape = PartitionSpec(*mesh.axis_names), (args.side, args.side)
    step = jax.jit(shard_map(function, mesh=mesh, in_specs=spec, out_specs=spec))
    ones = np.ones(shape, np.float32)
    placed = jax.make_array_from_callback(shape, NamedSharding(mesh, spec), ones.__getitem__)
    rounds, end = 0, time.monotonic() + args.seconds
    while (rounds := rounds + 1) <= ROUNDS or time.monotonic() < end:
        with turn:
            shards = step(placed).block_until_ready().addressable_shards
        assert all(np.asarray(shard.data)[0, 0] == expected for shard in shards)


peer = None
if args.processes == 2:
    if "jax_cpu_collectives_implementation" not in jax.config.values:
        skip("this release has no option that selects gloo")
    port = args.port or free_port()
    if args.rank == 0:
        peer = subprocess.Popen([sys.executable, *sys.argv, "--rank=1", f"--port={port}"])
    join_on_loopback(f"127.0.0.1:{port}")
if args.gpu and (jax.default_backend() != "gpu" or jax.device_count() < 2):
    skip("needs two or more GPUs")
if args.profiler:
    jax.profiler.start_server(free_port())

turn: Any = threading.Lock() if args.lock else contextlib.nullcontext()
half = min(4, 2 ** (jax.device_count().bit_length() - 2))
devices = np.array(jax.devices()[: 2 * half])
line, grid = Mesh(devices[0::2], ("x",)), Mesh(devices[1::2].reshape(min(2, half), -1), ("x", "y"))
with ThreadPoolExecutor(2) as pool:
    adding = pool.submit(repeat, lambda a: a + a, line, 2)
    multiplying = pool.submit(repeat, lambda a: a @ a.T @ a / a.size, grid, 1)
    adding.result()
    multiplying.result()
if peer:
    jax.distributed.shutdown()
    sys.exit(peer.wait())
