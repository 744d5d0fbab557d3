"""Work out the marginals of a small Bayesian network for faults in a water pump."""

import jax
import jax.numpy as jnp
import numpy as np

# Each variable has a letter, a number of states and its parents.
NETWORK = {
    "age": ("a", 3, ""),
    "load": ("l", 3, ""),
    "bearing": ("b", 2, "al"),
    "seal": ("s", 2, "a"),
    "vibration": ("v", 3, "bl"),
    "heat": ("h", 3, "bs"),
    "flow": ("f", 2, "sv"),
    "trip": ("t", 2, "hf"),
    "callout": ("c", 2, "tv"),
}


def make_tables(rng):
    states = {letter: count for letter, count, _ in NETWORK.values()}
    return [
        jnp.asarray(rng.dirichlet(np.ones(count), [states[p] for p in parents]), jnp.float32)
        for _, count, parents in NETWORK.values()
    ]


def marginal(tables, wanted):
    factors = ",".join(parents + letter for letter, _, parents in NETWORK.values())
    return jnp.einsum(f"{factors}->{wanted}", *tables)


def main():
    tables = make_tables(np.random.default_rng(12))
    query = jax.jit(marginal, static_argnums=1)
    for done, name in enumerate(["bearing", "trip", "callout"], 1):
        chances = np.asarray(query(tables, NETWORK[name][0]))
        print(f"[{done}/3] {name:10}", " ".join(f"{p:.3f}" for p in chances), flush=True)


if __name__ == "__main__":
    main()
