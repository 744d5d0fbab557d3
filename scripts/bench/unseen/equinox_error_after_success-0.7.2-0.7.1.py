# /// script
# dependencies = ["jax", "numpy", "equinox"]
# ///
"""Price a file of loan applications, and count those declined or badly filled in."""

import logging
from collections import Counter

import equinox as eqx
import jax
import jax.numpy as jnp

logging.basicConfig(level=logging.INFO, format="%(levelname)s %(message)s")
logging.getLogger("jax").setLevel(logging.CRITICAL)
log = logging.getLogger("loans")

APPLICATIONS = ["180000,5200", "90000,3100", "420000,2400", "12k,2000", "250000,6100", "300000,900"]


@jax.jit
def instalment(principal, income):
    monthly = 0.045 / 12
    payment = principal * monthly / (1 - (1 + monthly) ** -300)
    return eqx.error_if(payment, payment > 0.4 * income, "instalment is not affordable")


def decide(line):
    try:
        principal, income = (jnp.float32(float(field)) for field in line.split(","))
        log.info("offer of %.2f a month", float(instalment(principal, income)))
    except jax.errors.JaxRuntimeError:
        return "declined"
    except ValueError:
        return "badly filled in"
    return "offered"


def main():
    decisions = Counter()
    for number, line in enumerate(APPLICATIONS, 1):
        decision = decide(line)
        decisions[decision] += 1
        print(f"application {number}: {decision}")
    print(dict(decisions))


if __name__ == "__main__":
    main()
