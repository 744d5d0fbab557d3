"""Choose the fares of a railway's express trains, so that they earn the most."""

import logging
import time

import jax
import jax.numpy as jnp
import numpy as np
from tqdm import trange

log = logging.getLogger("timetable")
LINES, STATIONS = 4, 7
EXPRESS_STOPS = np.array([6, 0, 3, 2, 5])
BOARDING_MINUTES = 4
STEPS, RATE = 30, 0.02


def make_network(seed):
    rng = np.random.default_rng(seed)
    legs = rng.integers(3, 15, (LINES, STATIONS))
    return np.cumsum(legs, axis=1).astype("int32")


def make_demand(seed):
    rng = np.random.default_rng(seed)
    return rng.uniform(50, 150, (LINES, len(EXPRESS_STOPS))).astype("float32")


def express_minutes(network):
    @jax.jit
    def look_up():
        stops = jax.vmap(lambda line: line[EXPRESS_STOPS])(jnp.asarray(network))
        return stops + BOARDING_MINUTES

    return look_up()


def riders(fares, minutes, demand):
    cost = fares + 0.1 * minutes
    return demand * jnp.exp(-0.2 * cost)


def revenue(fares, minutes, demand):
    return (fares * riders(fares, minutes, demand)).sum()


@jax.jit
def improve(fares, minutes, demand):
    value, slope = jax.value_and_grad(revenue)(fares, minutes, demand)
    return jnp.clip(fares + RATE * slope, 1, 20), value


class Stopwatch:
    def __init__(self, name):
        self.name = name

    def __enter__(self):
        self.began = time.perf_counter()

    def __exit__(self, *_):
        log.info("%s took %.2f s", self.name, time.perf_counter() - self.began)


def optimise(minutes, demand):
    fares = jnp.full(minutes.shape, 2.0)
    values = []
    for _ in trange(STEPS, desc="fares"):
        fares, value = improve(fares, minutes, demand)
        values.append(float(value))
    return fares, values


def show_lines(fares, minutes, demand):
    carried = np.asarray(riders(fares, minutes, demand))
    for line in range(LINES):
        mean_fare = float(fares[line].mean())
        print(f"line {line}: {carried[line].sum():.1f} riders at {mean_fare:.2f}")


def shared_stations(network, within=2):
    meetings = []
    for one in range(LINES):
        for other in range(one):
            close = np.abs(network[one] - network[other]) <= within
            meetings.extend((other, one, int(at)) for at in np.flatnonzero(close))
    return meetings


def trains_needed(network, headway=12):
    round_trips = 2 * (network[:, -1] + BOARDING_MINUTES)
    return np.ceil(round_trips / headway).astype(int)


def running_cost(network, per_train=35.0, per_minute=0.4):
    fleet = trains_needed(network).sum()
    return per_train * fleet + per_minute * network[:, -1].sum()


def main():
    logging.basicConfig(level=logging.INFO)
    network, demand = make_network(seed=0), make_demand(seed=1)
    print("the longest line takes", network.max(), "minutes")
    for one, other, station in shared_stations(network)[:3]:
        print(f"lines {one} and {other} meet at station {station}")
    print(f"running them costs {running_cost(network):.0f}")
    with Stopwatch("the timetable"):
        minutes = express_minutes(network)
    with Stopwatch("the fares"):
        fares, values = optimise(minutes, demand)
    print(f"revenue rose from {values[0]:.1f} to {values[-1]:.1f}")
    show_lines(fares, minutes, demand)


if __name__ == "__main__":
    main()
