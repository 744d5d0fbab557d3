# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "random.randint with an 8-bit dtype favours the low values"
# url = "https://github.com/jax-ml/jax/issues/27702"
# fix = "https://github.com/jax-ml/jax/pull/27742"
# standing = "reproduced"
# cause = "jax"
# operations = ["randint"]
# tags = ["random"]
# expect = [{ jax = "..0.7.1", outcome = "fail" }]
# ///
"""Headings from 0 to 179 degrees are drawn as uint8, and a third of them should be below 60.

randint reduced random bits modulo the span in the result's own width. In 8 bits that leaves the
first 256 % 180 values twice as likely as the rest.
"""

import jax
import jax.numpy as jnp
import numpy as np

headings = jax.random.randint(jax.random.PRNGKey(5), (40_000,), 0, 180, jnp.uint8)
share = np.mean(np.asarray(headings) < 60)
np.testing.assert_allclose(share, 1 / 3, atol=0.02)  # eight standard errors
