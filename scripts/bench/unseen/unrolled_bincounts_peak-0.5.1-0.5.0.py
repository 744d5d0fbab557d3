"""Build a count-min sketch of a click stream, and estimate how often the top pages were hit."""

import logging

import jax
import jax.numpy as jnp
import numpy as np

logging.basicConfig(level=logging.INFO, format="%(levelname)s %(message)s")
log = logging.getLogger("sketch")

CLICKS, DEPTH, BITS = 2_000_000, 48, 11
rng = np.random.default_rng(1)
SALTS = [np.uint32(salt | 1) for salt in rng.integers(1 << 20, 1 << 32, DEPTH)]


def bucket(pages, salt):
    return ((pages * salt) >> (32 - BITS)).astype(jnp.int32)


@jax.jit
def sketch(pages):
    rows = []
    for salt in SALTS:
        rows.append(jnp.zeros(1 << BITS, jnp.int32).at[bucket(pages, salt)].add(1))
    return jnp.stack(rows)


def main():
    pages = (100_000 * rng.random(CLICKS, np.float32) ** 4).astype(np.uint32)
    log.info("sketching %d clicks with %d hashes", CLICKS, DEPTH)
    table = np.asarray(sketch(pages))
    top = np.arange(5, dtype=np.uint32)
    estimates = np.min(
        [row[bucket(top, salt)] for row, salt in zip(table, SALTS, strict=False)], axis=0
    )
    for page, hits in zip(top, estimates, strict=False):
        print(f"page {page}: about {hits} hits")


if __name__ == "__main__":
    main()
