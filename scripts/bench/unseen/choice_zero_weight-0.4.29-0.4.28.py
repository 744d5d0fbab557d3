"""Draw debits from a double-entry journal for an audit, by value, and tally the sample."""

import logging

import jax
import jax.numpy as jnp
import numpy as np

logging.basicConfig(level=logging.INFO, format="%(levelname)s %(message)s")
log = logging.getLogger("audit")

LINES, DRAWS, QUARTERS = 350_000, 150_000, 4
SIDES = ["credit", "debit"]


def load_ledger(quarter):
    rng = np.random.default_rng(quarter)
    amounts = rng.lognormal(5, 0.5, LINES // 2).astype(np.float32)
    return amounts.repeat(2), np.tile([0, 1], LINES // 2)  # each credit, then its debit


@jax.jit
def draw_sample(key, amounts, side):
    exposure = jnp.where(side == 1, amounts, 0.0)
    return jax.random.choice(key, len(amounts), (DRAWS,), p=exposure / exposure.sum())


def main():
    tally = np.zeros(len(SIDES), int)
    for quarter in range(QUARTERS):
        amounts, side = load_ledger(quarter)
        picked = np.asarray(draw_sample(jax.random.PRNGKey(quarter), amounts, side))
        log.info("Q%d: drew %d of %d lines", quarter + 1, len(picked), len(amounts))
        tally += np.bincount(side[picked], minlength=len(SIDES))
    for name, count in zip(SIDES, tally, strict=True):
        print(f"{name:10} {count}")


if __name__ == "__main__":
    main()
