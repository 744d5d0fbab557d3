"""Simulate an outbreak's transmission tree, and count the cases in each generation."""

import jax
import jax.numpy as jnp
import numpy as np

POPULATION, CASES = 300_000, 15_000
IMPORTED = 5
RUNS = 2


@jax.jit
def generations(key):
    def infect(case, generation):
        source = jax.random.randint(jax.random.fold_in(key, case), (), case // 4, case)
        return generation.at[case].set(generation[source] + 1)

    return jax.lax.fori_loop(IMPORTED, CASES, infect, jnp.zeros(POPULATION, jnp.int32))


def report(generation):
    sizes = np.bincount(generation)
    return f"{len(sizes)} generations, the largest is number {sizes.argmax()} with {sizes.max()}"


def main():
    depths = []
    for run in range(RUNS):
        generation = np.asarray(generations(jax.random.key(run)))[:CASES]
        depths.append(generation.mean())
        print(f"run {run + 1}/{RUNS}: {report(generation)}", flush=True)
    print(f"mean length of a chain: {np.mean(depths):.2f}")


if __name__ == "__main__":
    main()
