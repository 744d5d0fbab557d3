"""Look up how well each patient's bases at known variant sites fit a position weight matrix."""

import logging

import jax
import jax.numpy as jnp
import numpy as np

logging.basicConfig(level=logging.INFO, format="%(message)s")
LENGTH = 900
SITES = {"promoter": 41, "exon 2": 310, "splice donor": 577, "exon 5": 812}

rng = np.random.default_rng(8)
log_odds = jnp.asarray(np.log(4 * rng.dirichlet(np.ones(4), LENGTH)).T, jnp.float32)
genomes = jnp.asarray(rng.integers(0, 4, (3, LENGTH)), jnp.int8)


@jax.jit
def site_scores(genome):
    return {name: log_odds[genome[position], position] for name, position in SITES.items()}


logging.info("scoring %d patients at %d sites", len(genomes), len(SITES))
for patient, genome in enumerate(genomes):
    scores = site_scores(genome)
    details = ", ".join(f"{name} {float(scores[name]):+.2f}" for name in SITES)
    print(f"patient {patient}: {details}; total {float(sum(scores.values())):+.2f}")
