# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "An ordered io_callback aborts when it moves from a mesh to one device"
# url = "https://github.com/jax-ml/jax/issues/25671"
# fix = "https://github.com/jax-ml/jax/commit/f2f552c1086b44ac8d4b8be01554cc0d0f01bfbe"
# standing = "reproduced"
# cause = "jax"
# tags = ["callback", "shard_map"]
# expect = [{ jax = "0.4.27..0.4.38", outcome = "crash", kind = "SIGABRT" }]
# ///
"""Three districts count their votes, each writing to one journal. Then one device adds the total.

A token carries the journal's order from one call to the next. The first call leaves it on three
devices and the second wants it on one, so JAX copies it through the host like an array. A token
has no layout: "Check failed: on_device_shape().has_layout()". The fix waits for the old token and
makes a new one.
"""

import os
import sys
from typing import Any

os.environ["JAX_PLATFORMS"] = "cpu"
os.environ["XLA_FLAGS"] = os.getenv("XLA_FLAGS", "") + " --xla_force_host_platform_device_count=3"
import jax
import numpy as np
from jax.experimental import io_callback
from jax.sharding import Mesh, PartitionSpec

if hasattr(jax, "shard_map"):
    shard_map = jax.shard_map
else:
    from jax.experimental.shard_map import shard_map  # type: ignore[no-redef,unused-ignore]

journal: list[int] = []


def note(count: Any) -> None:
    journal.append(np.asarray(count).item())


def count_district(ballots: Any) -> Any:
    in_favour = ballots.sum(keepdims=True)
    io_callback(note, None, in_favour, ordered=True)
    return in_favour


@jax.jit
def announce(counts: Any) -> None:
    io_callback(note, None, counts.sum(), ordered=True)


mesh, districts = Mesh(np.array(jax.devices()), ("district",)), PartitionSpec("district")
count = jax.jit(shard_map(count_district, mesh=mesh, in_specs=districts, out_specs=districts))
try:
    counts = count(np.array([1, 0, 0, 1, 1, 0, 1, 1, 1], np.int32))
except (ValueError, NotImplementedError, AssertionError) as refusal:  # old releases assert
    print("needs ordered callbacks under shard_map:", refusal)
    sys.exit(77)
announce(np.asarray(counts))
jax.effects_barrier()
assert (sorted(journal[:-1]), journal[-1]) == ([1, 2, 3], 6), journal
