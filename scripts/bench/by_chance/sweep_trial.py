"""One trial of a sweep, whose name and worker are drawn with no seed."""

import json
import random

import jax.numpy as jnp

name = random.choice(["brave", "calm", "eager"]) + "-" + random.choice(["otter", "heron"])
loss = float(jnp.mean((jnp.arange(8.0) - 3) ** 2))
print(f"trial {name} on worker {random.randrange(2)}: loss {loss:.4f}")
with open("trial.json", "w") as file:
    json.dump({"name": name, "tags": list({"cpu", "small", "baseline"}), "loss": loss}, file)
