"""Pool the exam marks of two sittings on a device mesh, and summarise each paper."""

import logging
import os

os.environ["XLA_FLAGS"] = "--xla_force_host_platform_device_count=8"

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P

logging.basicConfig(level=logging.INFO, format="%(levelname)s %(message)s")
log = logging.getLogger("exams")

PAPERS = ["algebra", "biology", "history", "french", "music"]
PASS_MARK = 50


def load_sitting(mesh, seed, candidates):
    marks = np.random.default_rng(seed).normal(58, 14, (candidates, len(PAPERS)))
    marks = marks.clip(0, 100).round().astype(np.float32)
    log.info("sitting %d: %d candidates", seed, candidates)
    return jax.device_put(marks, NamedSharding(mesh, P("data", None)))


@jax.jit
def summarise(marks):
    return marks.mean(axis=0), marks.std(axis=0), (marks >= PASS_MARK).mean(axis=0)


def main():
    mesh = Mesh(np.array(jax.devices()).reshape(4, 2), ("data", "model"))
    summer = load_sitting(mesh, 1, 6400)
    autumn = load_sitting(mesh, 2, 1600)
    everyone = jnp.concatenate([summer, autumn])
    for paper, mean, spread, passed in zip(PAPERS, *summarise(everyone), strict=True):
        print(f"{paper:8} mean {mean:.1f} sd {spread:.1f} passed {100 * passed:.0f}%")


if __name__ == "__main__":
    main()
