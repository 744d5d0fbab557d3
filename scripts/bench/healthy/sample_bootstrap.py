"""Bootstrap confidence intervals for the summary statistics of a skewed sample."""

import json
from datetime import datetime
from pathlib import Path
from pprint import pprint

import jax
import jax.numpy as jnp
import numpy as np

started = datetime.now()
print("Analysis started", started.ctime())
rng = np.random.default_rng(2024)
income = rng.lognormal(3.5, 0.6, 500)
spending = 5 + 0.6 * income + rng.normal(0, 8, 500)
data = jnp.asarray(np.stack([income, spending], axis=1))


def statistics(rows):
    x, y = data[rows].T
    ranked = jnp.sort(x)
    n = len(x)
    return {
        "mean": x.mean(),
        "median": jnp.median(x),
        "gini": jnp.sum((2 * jnp.arange(1, n + 1) - n - 1) * ranked) / (n * x.sum()),
        "correlation": jnp.corrcoef(x, y)[0, 1],
    }


estimates = jax.jit(statistics)(jnp.arange(500))
replicates = jax.jit(jax.vmap(statistics))(rng.integers(0, 500, (3000, 500)))
pprint(estimates)

intervals = {}
for name, values in replicates.items():
    low, high = jnp.percentile(values, jnp.array([2.5, 97.5])).tolist()
    intervals[name] = {"low": low, "high": high, "se": float(values.std())}
    print(f"{name:<12} {estimates[name]:9.4f}   95% CI [{low:.4f}, {high:.4f}]")

out = Path(__file__).resolve().with_name("bootstrap_intervals.json")
report = {"created": started.isoformat(), "jax": jax.__version__, "intervals": intervals}
out.write_text(json.dumps(report, indent=2))
print("Saved", out)
print("Elapsed:", datetime.now() - started)
