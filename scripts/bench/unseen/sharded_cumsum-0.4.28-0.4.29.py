"""Draw a Lorenz curve and a Gini index from income bands that are spread over devices."""

import os

os.environ["XLA_FLAGS"] = "--xla_force_host_platform_device_count=4"

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P

BANDS = 32


@jax.jit
def lorenz(income):
    curve = income.cumsum() / income.sum()
    return curve, 1 - 2 * curve.mean() + 1 / BANDS


def main():
    layout = NamedSharding(Mesh(np.array(jax.devices()), ("band",)), P("band"))
    rng = np.random.default_rng(8)
    for region, spread in [("north", 0.4), ("coast", 0.7), ("capital", 1.0)]:
        households = np.sort(rng.lognormal(3, spread, BANDS * 100))
        income = jnp.asarray(households.reshape(BANDS, -1).sum(1), jnp.float32)
        curve, gini = lorenz(jax.device_put(income, layout))
        print(f"{region:8s} gini {gini:.3f}  octiles {np.asarray(curve)[3::4].round(3)}")


if __name__ == "__main__":
    main()
