"""Estimate how often each web page variant is the best, with posterior draws on four devices."""

import jax
import jax.numpy as jnp
from jax.sharding import PartitionSpec as P

jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_num_cpu_devices", 4)

VARIANTS = ["control", "green button", "short form", "free trial", "video"]
visits = jnp.array([1200.0, 1180.0, 1215.0, 1190.0, 640.0])
signups = jnp.array([61.0, 66.0, 80.0, 77.0, 35.0])
DRAWS_PER_DEVICE = 5000

mesh = jax.make_mesh((4,), ("draws",))


def count_wins(key, hits, misses):
    key = jax.random.fold_in(key, jax.lax.axis_index("draws"))
    rates = jax.random.beta(key, 1 + hits, 1 + misses, (DRAWS_PER_DEVICE, len(VARIANTS)))
    wins = jax.nn.one_hot(rates.argmax(axis=1), len(VARIANTS)).mean(axis=0)
    return jax.lax.pmean(wins, "draws")


@jax.jit
def chance_of_best(key, hits, total):
    sharded = jax.shard_map(count_wins, mesh=mesh, in_specs=(P(), P(), P()), out_specs=P())
    return sharded(key, hits, total - hits)


print(f"{int(visits.sum())} visits, {mesh.size} devices")
for name, chance in zip(
    VARIANTS, chance_of_best(jax.random.key(11), signups, visits), strict=False
):
    print(f"{name:>14}: {float(chance):.1%}")
