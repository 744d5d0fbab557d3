"""Simulate how many transmissions a packet needs over radio links of different quality."""

import logging

import jax
import jax.numpy as jnp

logging.basicConfig(level=logging.INFO, format="%(message)s")

LINKS = {"rooftop": 0.9, "street": 0.6, "indoor": 0.35, "basement": 0.15}
PACKETS, HOURS = 500_000, 24
SLOT_MS = 4.0


@jax.jit
def one_hour(key, delivery_chance):
    attempts = jax.random.geometric(key, delivery_chance, shape=(PACKETS,))
    latency = SLOT_MS * attempts.astype(jnp.float32)
    return latency.mean(), latency.max()


key = jax.random.key(2024)
for link, chance in LINKS.items():
    logging.info("simulating a day on the %s link", link)
    key, day_key = jax.random.split(key)
    hours = [one_hour(k, chance) for k in jax.random.split(day_key, HOURS)]
    mean = sum(float(m) for m, _ in hours) / HOURS
    worst = max(float(w) for _, w in hours)
    print(f"{link:>9}: mean latency {mean:.1f} ms, worst {worst:.0f} ms")
