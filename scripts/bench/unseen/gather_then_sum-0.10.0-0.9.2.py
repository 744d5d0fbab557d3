"""Search random menus for the one closest to a nutrient target, as recipes are adjusted."""

import logging

import jax
import jax.numpy as jnp
import numpy as np

logging.basicConfig(level=logging.INFO, format="%(levelname)s %(message)s")
log = logging.getLogger("menus")

DISHES, NUTRIENTS = 600, 48
MENUS, MEALS = 12_000, 21
ROUNDS = 160


@jax.jit
def weekly_intake(nutrition, menus):
    return jnp.sum(nutrition[menus], axis=1)


@jax.jit
def closest(intake, target):
    miss = jnp.abs(intake - target).mean(axis=1)
    return miss.argmin(), miss.min()


def main():
    rng = np.random.default_rng(9)
    nutrition = jnp.asarray(rng.gamma(2.0, 1.0, (DISHES, NUTRIENTS)), jnp.float32)
    menus = jnp.asarray(rng.integers(0, DISHES, (MENUS, MEALS)), jnp.int32)
    target = jnp.full(NUTRIENTS, 2.0 * MEALS)
    found = []
    for number, portion in enumerate(np.linspace(0.7, 1.3, ROUNDS)):
        menu, miss = closest(weekly_intake(nutrition * float(portion), menus), target)
        found.append((float(miss), int(menu), portion))
        if number % 40 == 0:
            log.info("round %d of %d", number, ROUNDS)
    miss, menu, portion = min(found)
    print(f"menu {menu} at {portion:.2f} portions misses by {miss:.2f} on average")


if __name__ == "__main__":
    main()
