"""Estimate a pump's monthly failure rate by variational inference.

https://github.com/pyro-ppl/numpyro/issues/2051
"""

import jax
import jax.numpy as jnp
import numpyro
from numpyro import distributions
from numpyro.infer import SVI, Trace_ELBO, autoguide


def model(failures: jax.Array) -> None:
    rate = numpyro.sample("rate", distributions.Gamma(2.0, 1.0))
    with numpyro.plate("months", len(failures)):
        numpyro.sample("failures", distributions.Poisson(rate), obs=failures)


guide = autoguide.AutoDelta(model)
inference = SVI(model, guide, numpyro.optim.Adam(0.05), Trace_ELBO())
counts = jnp.array([3, 1, 4, 2, 2, 5, 3, 0, 4, 3, 2, 4])
fit = inference.run(jax.random.PRNGKey(1), 400, counts, progress_bar=False)
print(f"{guide.median(fit.params)['rate']:.3f} failures a month")
