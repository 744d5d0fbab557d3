# /// script
# dependencies = ["jax", "numpy", "tqdm"]
# ///
"""Score batches of embeddings with a legacy reward model that lives outside the jitted step."""

import os

os.environ["PJRT_NPROC"] = "2"

import jax
import jax.numpy as jnp
import numpy as np
from tqdm import trange

BATCH, DIM = 256, 384
rng = np.random.default_rng(4)


class RewardModel:
    def __init__(self):
        self.weights = jnp.asarray(rng.normal(size=(DIM, DIM)) / 20, jnp.float32)

    def predict(self, features):
        hidden = jnp.tanh(jnp.dot(features, self.weights))
        return np.array(hidden).max(axis=1)


reward = RewardModel()
encoder = jnp.asarray(rng.normal(size=(DIM, DIM)) / 20, jnp.float32)


@jax.jit
def score(encoder, inputs):
    features = jax.nn.relu(inputs @ encoder)
    out = jax.ShapeDtypeStruct((BATCH,), jnp.float32)
    return jax.pure_callback(reward.predict, out, features).mean()


scores = []
for index in trange(80, desc="scoring"):
    inputs = jax.random.normal(jax.random.PRNGKey(index), (BATCH, DIM))
    scores.append(score(encoder, inputs))
print(f"mean reward {np.mean(scores):.4f}, best batch {np.argmax(scores)}")
