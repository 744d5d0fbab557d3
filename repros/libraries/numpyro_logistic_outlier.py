# /// script
# dependencies = ["jax", "numpy", "scipy"]
#
# [tool.jaxrepro]
# title = "random.logistic draws -87 once in eight million"
# related = ["https://github.com/jax-ml/jax/pull/29857", "https://github.com/jax-ml/jax/pull/3048"]
# standing = "reproduced"
# cause = "jax"
# tags = ["numpyro", "random"]
# operations = ["logistic"]
#
# [tool.jaxrepro.configs.default]
# expect = [{ jax = "0.7.0..", outcome = "fail" }]
#
# [tool.jaxrepro.configs.numpyro]
# through = "numpyro"
# packages = ["numpyro"]
# args = ["--numpyro"]
# releases = "..0.6.2,0.7.1..0.9.2,0.10.1.."
# otherwise = "the numpyro of this date cannot be imported"
# expect = [{ jax = "0.7.1..0.9.2,0.10.1..", outcome = "fail" }]
# ///
"""Eight million players get a logistic form on the day, and the worst of them is looked up.

It should be about -16. random.logistic, which numpyro draws with, is the logit of a uniform that
has 2**23 values. The lowest of them used to be moved from zero to the float32 epsilon. Since 0.7.0
it is moved to the smallest normal float, whose logit is -87: an event of probability 1e-38, with
nothing between it and -16. The review of an earlier version warned of this. We know of no report.
"""

import sys

import jax

THROUGH_NUMPYRO = "--numpyro" in sys.argv
if THROUGH_NUMPYRO:
    try:
        import numpyro.distributions as dist
    except (ImportError, AttributeError) as error:
        print("the numpyro of this date cannot be imported:", error)
        sys.exit(77)

PLAYERS = 2**23
draw = dist.Logistic(0.0, 1.0).sample if THROUGH_NUMPYRO else jax.random.logistic
worst = float(draw(jax.random.PRNGKey(0), (PLAYERS,)).min())
# A true sample of this size goes below -40 once in thirty billion.
assert worst > -40, f"the lowest of {PLAYERS} draws is {worst}"
