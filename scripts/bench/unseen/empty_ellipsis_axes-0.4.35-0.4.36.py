"""Report the yearly cost of a few freight routes from a table of monthly tariffs."""

import logging

import jax.numpy as jnp
import numpy as np

logging.basicConfig(level=logging.INFO, format="%(levelname)s %(message)s")
log = logging.getLogger("freight")

MONTHS, PORTS, ROUTES = 12, 40, 12


def load_tariffs(rng):
    distance = rng.uniform(200, 3000, (PORTS, PORTS))
    season = 1 + 0.3 * np.sin(np.arange(MONTHS) * np.pi / 6)
    return jnp.asarray(season[:, None, None] * distance, jnp.float32)


def along_routes(tariffs, origins, destinations):
    # One row a route. Some tables have carrier or cargo axes between the two ports.
    return tariffs[:, origins, ..., destinations]


def main():
    rng = np.random.default_rng(31)
    tariffs = load_tariffs(rng)
    origins, destinations = rng.choice(PORTS, (2, ROUTES), replace=False)
    log.info("pricing %d routes between %d ports", ROUTES, PORTS)
    prices = along_routes(tariffs, origins, destinations)
    yearly, cheapest, typical = prices.sum(1), prices.argmin(1), jnp.median(prices, axis=1)
    for route in range(ROUTES):
        print(
            f"{origins[route]:2} -> {destinations[route]:2}: {yearly[route]:6.0f} a year, "
            f"median {typical[route]:5.0f}, cheapest in month {cheapest[route] + 1}"
        )


if __name__ == "__main__":
    main()
