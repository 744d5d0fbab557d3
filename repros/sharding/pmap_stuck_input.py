# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "One input that never leaves its loop looks like a pmap hang"
# url = "https://github.com/jax-ml/jax/issues/5065"
# standing = "mechanism"
# cause = "usage"
# tags = ["founding", "pmap", "async-dispatch"]
#
# [tool.jaxrepro.configs.default]
# timeout = 10
# expect = [{ outcome = "hang", kind = "busy" }]
#
# [tool.jaxrepro.configs.bounded]
# role = "control"
# about = "the same input, with a bound on the loop's steps"
# args = ["--bounded"]
#
# [[tool.jaxrepro.signs]]
# diagnosis = "computing"
# only_matches = true
# says = "pmap waits for a computation that does not end"
# python = ["pmap"]
# ///
"""A while_loop that never ends for input 220 stalls the host at a later, unrelated slice.

float32 cannot count past 2**24, so that input's loop runs forever. Dispatch is asynchronous: the
host goes on queueing chunks until its queue is full, or to the end on older releases, and the last
slice printed is not the guilty one. With `--chunk 3`, 6, 7 or 8, new releases stall at the very
slices that the report gives: 315, 408, 441 and 472.

This is the user's loop, not a jax bug. That it explains the report is our inference: the report is
on jax 0.2.6, which cannot be installed, and its `f` was a sampler with an unbounded loop.
"""

import argparse
import os

os.environ["JAX_PLATFORMS"] = "cpu"
os.environ["XLA_FLAGS"] = "--xla_force_host_platform_device_count=8 " + os.getenv("XLA_FLAGS", "")
import jax
import numpy as np

INPUTS, STUCK, MAX_STEPS = 600, 220, 100_000
parser = argparse.ArgumentParser()
parser.add_argument("--chunk", type=int, default=8)
parser.add_argument("--bounded", action="store_true")
args = parser.parse_args()


def count_past(goal: jax.Array) -> jax.Array:
    def unfinished(count: jax.Array) -> jax.Array:
        return (count <= goal) & (count < MAX_STEPS) if args.bounded else count <= goal

    return jax.lax.while_loop(unfinished, lambda count: count + 1, np.float32(0))


goals = np.full(INPUTS, 1000, np.float32)
goals[STUCK] = 2**24
chunks = []
for start in range(0, INPUTS, args.chunk):
    print("slice", start, flush=True)
    chunks.append(jax.pmap(count_past)(goals[start : start + args.chunk]))
counts = np.concatenate([np.asarray(chunk) for chunk in chunks])
np.testing.assert_array_equal(counts, np.minimum(goals + 1, MAX_STEPS))
