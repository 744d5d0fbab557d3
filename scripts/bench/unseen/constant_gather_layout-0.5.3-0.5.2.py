"""Price the parcel sizes that we ship, in every delivery zone, and total a week of orders."""

import jax
import jax.numpy as jnp
import numpy as np

ZONES = ["city", "region", "country", "europe", "world"]
TARIFF = jnp.array(
    [
        [3.0, 3.5, 4.0, 5.0, 6.5, 8.0],
        [4.0, 4.5, 5.5, 7.0, 9.0, 11.0],
        [5.0, 6.0, 7.5, 9.5, 12.0, 15.0],
        [9.0, 11.0, 14.0, 18.0, 23.0, 29.0],
        [15.0, 19.0, 25.0, 33.0, 43.0, 55.0],
    ]
)
OUR_SIZES = jnp.array([1, 2, 4, 5])
VAT = 1.2


@jax.jit
def invoice(orders):
    prices = jax.vmap(lambda bands: bands[OUR_SIZES])(TARIFF) * VAT
    return prices, (prices * orders).sum(axis=1)


def main():
    orders = np.random.default_rng(0).poisson([[40], [25], [12], [4], [1]], (5, 4))
    prices, totals = invoice(orders.astype(np.float32))
    for zone, row, total in zip(ZONES, np.asarray(prices), totals, strict=False):
        print(f"{zone:8s} {np.round(row, 2)}  {total:8.2f}")
    print(f"postage this week: {totals.sum():.2f}")


if __name__ == "__main__":
    main()
