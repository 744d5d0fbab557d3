"""Find when machines first leak oil, and how much of the fleet has leaked by each month."""

import logging

import jax
import jax.numpy as jnp
import numpy as np

logging.basicConfig(level=logging.INFO, format="%(levelname)s %(message)s")
log = logging.getLogger("leaks")

MACHINES, DAYS = 20_000, 360


def litres_lost(seed):
    rng = np.random.default_rng(seed)
    leaks = rng.random((MACHINES, DAYS), np.float32) < 0.004
    return leaks * rng.exponential(0.6, (MACHINES, DAYS)).astype(np.float32)


@jax.jit
def history(litres):
    has_leaked = jnp.cumsum(litres, axis=1, dtype=np.bool_)
    return has_leaked.mean(axis=0), (~has_leaked).sum(axis=1)


def main():
    log.info("reading %d days of %d machines", DAYS, MACHINES)
    share, clean_days = jax.device_get(history(litres_lost(17)))
    for month in range(2, 13, 2):
        print(f"month {month:2}: {share[30 * month - 1]:.1%} have leaked")
    print(f"median days before the first leak: {np.median(clean_days):.0f}")


if __name__ == "__main__":
    main()
