"""Keep per-warehouse stock in a mutable array and price one warehouse's inventory."""

import logging

import jax
import jax.numpy as jnp

logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
stock = jax.new_ref(jnp.zeros((3, 5)))
PRICES = jnp.array([2.5, 4.0, 0.75, 12.0, 6.2])


@jax.jit
def receive(stock, warehouse, delivery):
    stock[warehouse] += delivery


@jax.jit
def value_of_main_warehouse(stock):
    shelves = stock.at[1]
    total = 0.0
    for product, count in enumerate(shelves):
        total += count * PRICES[product]
    return total


for week in range(6):
    receive(stock, week % 3, jnp.arange(5.0) + week)
logging.info("deliveries booked, valuing the stock")
print("stock:", stock[...].tolist())
print("value:", float(value_of_main_warehouse(stock)))
