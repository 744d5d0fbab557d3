"""Count the distinct haplotypes in a sample of chromosomes typed at 21 markers."""

import logging

import jax.numpy as jnp
import numpy as np

logging.basicConfig(level=logging.INFO, format="%(levelname)s: %(message)s")
MARKERS, CHROMOSOMES, FOUNDERS = 21, 600, 9


def simulate(rng):
    founders = rng.integers(0, 2, (FOUNDERS, MARKERS))
    sample = founders[rng.integers(0, FOUNDERS, CHROMOSOMES)]
    mutated = rng.random(sample.shape) < 0.002
    return jnp.asarray(sample ^ mutated, jnp.int32)


def diversity(counts):
    share = counts / counts.sum()
    return 1 - jnp.sum(share**2)


alleles = simulate(np.random.default_rng(77))
logging.info("mean allele frequency %.3f", alleles.mean())
haplotypes, counts = jnp.unique(alleles, axis=0, return_counts=True)
print(f"{len(haplotypes)} haplotypes, diversity {float(diversity(counts)):.3f}")
for row in np.argsort(-np.asarray(counts))[:3]:
    print("".join(map(str, haplotypes[row].tolist())), int(counts[row]))
