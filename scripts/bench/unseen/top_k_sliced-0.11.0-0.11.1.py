# /// script
# dependencies = ["jax", "numpy", "tqdm"]
# ///
"""Flag outlying transactions by the distance to their tenth nearest neighbour."""

import jax
import jax.numpy as jnp
import numpy as np
from tqdm import tqdm

NEIGHBOURS, HISTORY, BATCH, BATCHES = 10, 50_000, 16, 40


@jax.jit
def outlier_score(history, batch):
    squared = (batch**2).sum(1)[:, None] - 2 * batch @ history.T + (history**2).sum(1)
    closest, _ = jax.lax.top_k(-squared, NEIGHBOURS)
    return jnp.sqrt(-closest[:, NEIGHBOURS - 1])


rng = np.random.default_rng(11)
history = jnp.asarray(rng.normal(size=(HISTORY, 6)), jnp.float32)
incoming = rng.standard_t(5, size=(BATCHES, BATCH, 6)).astype(np.float32)

scores = []
for batch in tqdm(incoming, desc="scoring"):
    scores.append(np.asarray(outlier_score(history, batch)))
scores = np.concatenate(scores)

print(f"median score {np.median(scores):.2f}")
print("most suspicious:", np.argsort(-scores)[:5].tolist())
