"""Set safety stock and reorder points for a warehouse from each product's service level."""

import jax
import jax.numpy as jnp
from jax.scipy.stats import norm

jax.config.update("jax_debug_nans", True)
jax.config.update("jax_debug_infs", True)

PRODUCTS = {
    # daily demand, its deviation, lead time in days, service level
    "bolts": (420.0, 80.0, 5.0, 0.95),
    "hinges": (65.0, 22.0, 12.0, 0.90),
    "sealant": (18.0, 9.0, 3.0, 0.98),
    "brackets": (140.0, 35.0, 8.0, 0.85),
}


def plan(demand, deviation, lead_time, service):
    safety = norm.ppf(service) * deviation * jnp.sqrt(lead_time)
    return jnp.ceil(safety), jnp.ceil(demand * lead_time + safety)


def main():
    table = jnp.array(list(PRODUCTS.values()))
    print(f"planning {len(table)} products")
    safety, reorder = plan(*table.T)
    for name, stock, point in zip(PRODUCTS, safety, reorder, strict=False):
        print(f"{name:>9}: keep {int(stock)} spare, reorder at {int(point)}")


if __name__ == "__main__":
    main()
