# /// script
# dependencies = ["jax", "numpy", "pandas"]
# ///
"""Make 100 everyday mistakes, and save their tracebacks in errors.json. Model-written."""

import json
import traceback
from pathlib import Path

SET_UP = """
import jax, jax.numpy as jnp, numpy as np, pandas as pd
from jax import lax
x, m, key = jnp.arange(4.0), jnp.ones((2, 3)), jax.random.PRNGKey(0)
a, table = np.arange(6), pd.DataFrame({"age": [31, 45], "name": ["x", "y"]})
kept = []
"""
WITH_JAX = """
x + jnp.ones(3)
m @ m
m.reshape(4, 2)
x[0] = 1
x[1.5]
x[[0, 1]]
m[0, 1, 2]
jnp.sum([1, 2, 3])
jnp.concatenate([x, m])
jnp.stack([x, x[:2]])
m.sum(axis=2)
jnp.array(["a", "b"])
jnp.array([[1, 2], [3]])
jnp.zeros(2.5)
jnp.broadcast_to(x, (3, 5))
jnp.split(x, 3)
jnp.linalg.inv(m)
jnp.einsum("ij,jk->ik", m, m)
jnp.squeeze(m, 0)
float(x)
bool(x > 1)
{x: 1}
x.numpy()
jnp.asscalar(x)
from jax import stax
jax.jit(lambda v: v if v > 0 else -v)(1.0)
jax.jit(lambda v: np.sin(v))(x)
jax.jit(lambda n: jnp.zeros(n))(3)
jax.jit(lambda v: v[v > 1])(x)
jax.jit(lambda i: [1, 2][i])(0)
jax.jit(lambda v: int(v))(1.0)
jax.jit(lambda v, n: v[:n])(x, 2)
jax.jit(lambda mode: 1)("train")
jax.jit(lambda v, s: v, static_argnums=1)(x, [1])
jax.jit(lambda v: "done")(x)
jax.jit(kept.append)(x); kept[0] + 1
jax.jit(jnp.unique)(x)
jax.grad(lambda v: v * 2)(x)
jax.grad(lambda v: v * 2.0)(3)
jax.grad(lambda v: (v, v))(1.0)
jax.grad(lambda v: v, argnums=1)(1.0)
jax.grad(lambda v: lax.while_loop(lambda c: c < 9, lambda c: c * 2, v))(1.0)
jax.jvp(jnp.sin, (x,), (x[:2],))
jax.vjp(jnp.sin, x)[1](x[:2])
jax.vmap(jnp.add)(x, m)
jax.vmap(jnp.sin)(1.0)
jax.vmap(jnp.add, in_axes=(0,))(x, x)
jax.vmap(jnp.sin, out_axes=None)(x)
jax.pmap(jnp.sin)(x)
lax.add(x, jnp.arange(4))
lax.conv(jnp.ones((1, 1, 4), "bfloat16"), jnp.ones((1, 1, 2)), (1,), "VALID")
lax.cond(True, lambda: x, lambda: m)
lax.scan(lambda c, v: c + v, 0.0, x)
lax.scan(lambda c, v: (jnp.append(c, v), v), x, x)
lax.while_loop(lambda c: c.sum() < 9, lambda c: jnp.append(c, 1), x)
lax.psum(x, "batch")
jax.random.normal(0, (3,))
jax.random.normal(jax.random.split(key), (3,))
jax.random.choice(key, 3, (5,), replace=False)
jax.tree_util.tree_map(jnp.add, {"w": x}, {"b": x})
jax.devices("gpu")
jax.config.update("jax_enable_64", True)
with jax.debug_nans(True): jnp.log(-x - 1)
with jax.debug_infs(True): 1 / x
"""
WITH_NUMPY = """
a + np.ones(4)
a.reshape(4, 2)
a[9]
np.ones((2, 3)) @ np.ones((2, 3))
np.concatenate([a, np.ones((2, 2))])
np.linalg.inv(np.zeros((2, 2)))
np.array([[1], [2, 3]])
a += 0.5
a.append(1)
np.float
np.zeros(2, 3)
np.array([]).max()
if a > 1: pass
np.load("weights.npy")
np.isnan(np.array(["a"]))
np.testing.assert_allclose(a, a + 1)
np.testing.assert_array_equal(a, -a)
list(zip(a, a[:2], strict=True))
list(zip(a[:2], a, strict=True))
first, second = a
"""
WITH_PANDAS = """
table["salary"]
table.salary
table.iloc[5]
table.loc[7]
table["name"].astype(float)
table["age"] + table["name"]
table["new"] = [1, 2, 3]
table.merge(table, on="id")
table.mean()
table.append(table)
table[table.age > 40 and table.age < 50]
pd.DataFrame({"a": [1], "b": [1, 2]})
pd.concat([])
pd.read_csv("train.csv")
pd.to_datetime("the third of May")
jnp.asarray(table)
"""


def error_of(mistake):
    names = {}
    exec(SET_UP, names)
    try:
        exec(mistake, names)
    except Exception:
        return traceback.format_exc()
    raise SystemExit(f"This raised nothing: {mistake}")


if __name__ == "__main__":
    mistakes = filter(None, (WITH_JAX + WITH_NUMPY + WITH_PANDAS).splitlines())
    Path("errors.json").write_text(json.dumps(list(map(error_of, mistakes))))
