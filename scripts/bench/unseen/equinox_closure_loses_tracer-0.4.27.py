# /// script
# dependencies = ["jax", "numpy", "optimistix"]
# ///
"""Find the yield to maturity of several bonds from their market prices."""

import logging

import jax
import jax.numpy as jnp
import optimistix as optx

logging.basicConfig(level=logging.INFO, format="%(levelname)s %(message)s")

YEARS = jnp.arange(1.0, 11.0)
prices = jnp.array([96.2, 101.5, 88.0, 109.3, 99.1])
coupons = jnp.array([3.5, 4.5, 2.0, 5.5, 4.0])


def present_value(rate, coupon):
    discount = (1 + rate) ** -YEARS
    return coupon * discount.sum() + 100 * discount[-1]


def yield_to_maturity(price, coupon):
    def mispricing(rate, _):
        return present_value(rate, coupon) / price - 1

    solver = optx.Newton(rtol=1e-4, atol=1e-4)
    return optx.root_find(mispricing, solver, jnp.array(0.03)).value


logging.info("solving for %d ten-year bonds", len(prices))
yields = jax.jit(jax.vmap(yield_to_maturity))(prices, coupons)
for price, coupon, rate in zip(prices, coupons, yields, strict=False):
    print(f"coupon {coupon:.1f} at {price:.1f}: yield {rate:.3%}")
