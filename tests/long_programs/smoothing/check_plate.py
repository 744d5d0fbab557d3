"""Let a plate's temperature relax between a cold and a hot wall, and check it against numpy."""

import argparse
import logging

import numpy as np
from imaging import filters
from imaging.borders import COLD, HOT, interior
from tqdm import trange

log = logging.getLogger("plate")


class History:
    def __init__(self):
        self.means, self.roughness = [], []

    def record(self, field):
        self.means.append(float(np.mean(field)))
        self.roughness.append(filters.roughness(field))

    def is_calming(self):
        return self.roughness[-1] < self.roughness[0]


def first_field(size, seed):
    rng = np.random.default_rng(seed)
    field = rng.uniform(COLD, HOT, (size, size + 4))
    field[size // 2, size // 2] = HOT
    return field.astype("float32")


def relax(step, field, rounds):
    history = History()
    for _ in trange(rounds, leave=False):
        field = step(field)
        history.record(field)
    log.info("mean after %d rounds: %.2f", rounds, history.means[-1])
    return np.asarray(field), history


def hottest_spot(field):
    row, column = np.unravel_index(field.argmax(), field.shape)
    return int(row), int(column)


def heat_flow(field, conductivity=0.6):
    down, across = np.gradient(field)
    return float(conductivity * np.hypot(down, across).mean())


def sketch(field, shades=" .:*#"):
    levels = (field[::4, ::4] - COLD) / (HOT - COLD) * (len(shades) - 1)
    return "\n".join("".join(shades[round(level)] for level in row) for row in levels.tolist())


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--size", type=int, default=24)
    parser.add_argument("--rounds", type=int, default=8)
    args = parser.parse_args()
    logging.basicConfig(level=logging.INFO)
    start = first_field(args.size, seed=4)
    fast, history = relax(filters.smooth, start, args.rounds)
    slow, _ = relax(filters.reference_smooth, start, args.rounds)
    assert history.is_calming(), "smoothing made it rougher"
    assert fast.min() >= COLD - 1e-3 and fast.max() <= HOT + 1e-3
    log.info("hottest at %s, flow %.2f", hottest_spot(fast), heat_flow(fast))
    print(sketch(fast))
    print("inside:", interior(fast).mean())
    np.testing.assert_allclose(fast, slow, rtol=1e-4)


if __name__ == "__main__":
    main()
