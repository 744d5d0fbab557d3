"""Value a 45-year monthly pension for the members of several regional schemes."""

import logging

import jax
import numpy as np

logging.basicConfig(level=logging.INFO, format="%(levelname)s %(message)s")
log = logging.getLogger("pensions")

MONTHS = 45 * 12
MEMBERS = 16_000_000
SCHEMES = {"north": 0.021, "south": 0.025, "east": 0.03, "west": 0.034}


def annuity(discount, months_left):
    if months_left == 0:
        return 0.0
    return discount * (1.0 + annuity(discount, months_left - 1))


def monthly_payments(seed):
    payments = np.random.default_rng(seed).random(MEMBERS)
    payments *= 1500
    payments += 400
    return payments


def value_scheme(seed, yearly_rate):
    payments = monthly_payments(seed)
    factor = jax.jit(lambda rate: annuity(1 / (1 + rate / 12), MONTHS))
    return float(factor(yearly_rate)) * payments.sum()


def main():
    total = 0.0
    for seed, (name, rate) in enumerate(SCHEMES.items()):
        log.info("valuing %s at %.1f%%", name, 100 * rate)
        liability = value_scheme(seed, rate)
        print(f"{name:6} {liability / 1e9:8.0f} bn")
        total += liability
    print(f"total  {total / 1e9:8.0f} bn")


if __name__ == "__main__":
    main()
