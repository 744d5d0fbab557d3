"""Add up the ballots of two counting centres, with one local process for each."""

import functools
import multiprocessing
import multiprocessing.connection
import socket

import jax
import numpy as np
from jax.experimental import multihost_utils

BOXES = [
    ["412 388 95", "301 450 77", "520 298 130"],
    ["275 610 48", "333 4O2 91", "198 240 65"],
]


def join_cluster(centre, address):
    jax.config.update("jax_cpu_collectives_implementation", "gloo")
    runtime = jax._src.lib.xla_client._xla  # keep the traffic on this machine
    runtime.make_gloo_tcp_collectives = functools.partial(
        runtime.make_gloo_tcp_collectives, hostname="127.0.0.1"
    )
    jax.distributed.initialize(address, len(BOXES), centre, [0], coordinator_bind_address=address)


def count(centre, address):
    join_cluster(centre, address)
    totals = np.zeros(3, np.int32)
    for number, box in enumerate(BOXES[centre], 1):
        votes = np.array([int(field) for field in box.split()], np.int32)
        totals += multihost_utils.process_allgather(votes).sum(axis=0)
        if centre == 0:
            print(f"box {number}/{len(BOXES[centre])}: {totals}", flush=True)


def main():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    spawn = multiprocessing.get_context("spawn")
    workers = [spawn.Process(target=count, args=(c, address)) for c in range(len(BOXES))]
    for worker in workers:
        worker.start()
    multiprocessing.connection.wait([worker.sentinel for worker in workers])
    for centre, worker in enumerate(workers):
        worker.join(1)
        worker.kill()
        print(f"centre {centre}:", "counted" if worker.exitcode == 0 else "stopped early")


if __name__ == "__main__":
    main()
