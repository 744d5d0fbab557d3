"""Push the joint distribution of thirteen on/off genes through pairwise regulation steps."""

import logging

import jax
import jax.numpy as jnp
import numpy as np

logging.basicConfig(level=logging.INFO)
log = logging.getLogger("genes")

GENES = 13
LINKS = [(2, 6), (8, 11), (0, 4)]


def regulation(rng):
    table = rng.dirichlet(np.ones(4), size=4)
    return table.reshape(2, 2, 2, 2).astype(np.float32)


@jax.jit
def generation(joint, tables):
    for pair, table in zip(LINKS, tables, strict=False):
        joint = jnp.tensordot(joint, table, axes=(pair, (0, 1)))
        joint = jnp.moveaxis(joint, (-2, -1), pair)
    return joint


def main():
    rng = np.random.default_rng(2)
    tables = [regulation(rng) for _ in LINKS]
    joint = np.full((2,) * GENES, 0.5**GENES, np.float32)
    log.info("%d genes, %d states", GENES, joint.size)
    for _ in range(10):
        joint = generation(joint, tables)
    joint = np.asarray(joint)
    for gene in range(GENES):
        print(f"gene {gene:2d} is on with probability {joint.take(1, axis=gene).sum():.3f}")


if __name__ == "__main__":
    main()
