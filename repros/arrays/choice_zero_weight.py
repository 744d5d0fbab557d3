# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "random.choice draws entries whose probability is zero"
# url = "https://github.com/jax-ml/jax/issues/25498"
# standing = "reproduced"
# cause = "jax"
# operations = ["cumsum", "choice"]
# tags = ["random"]
#
# [tool.jaxrepro.configs.default]
# expect = [{ jax = "all", outcome = "fail" }]
#
# [tool.jaxrepro.configs.float64]
# role = "workaround"
# about = "weights in 64 bits"
# options = { jax_enable_x64 = true }
# ///
"""Half of the seats are taken and have a weight of zero, so they must never be drawn.

choice searches the running sum of the weights. Our guess at the cause: that sum is added up as a
tree, whose rounding lets it rise at an entry that adds nothing.
"""

import jax
import jax.numpy as jnp
import numpy as np

rng = np.random.default_rng(3)
weights = rng.uniform(1, 2, 200_000)
taken = rng.random(weights.size) < 0.5
weights[taken] = 0
chances = jnp.asarray(weights / weights.sum())
seats = jax.random.choice(jax.random.PRNGKey(8), weights.size, (100_000,), p=chances)
drawn_though_taken = int(taken[np.asarray(seats)].sum())
assert drawn_though_taken == 0, f"{drawn_though_taken} draws had a probability of zero"
