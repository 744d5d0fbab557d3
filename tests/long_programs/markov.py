"""Long-run behaviour of many Markov chains, with a legacy routine called on the host."""

import collections
import logging
import os

os.environ.setdefault("PJRT_NPROC", "2")
import jax
import jax.numpy as jnp
import numpy as np
from tqdm import tqdm

log = logging.getLogger(__name__)
Summary = collections.namedtuple("Summary", "busiest share spread")
OPTIONS = {"states": 300, "chains": 60, "laziness": 0.5, "seed": 3}


def random_chain(rng, states, laziness):
    weights = rng.random((states, states)).astype("float32") ** 4
    weights /= weights.sum(axis=1, keepdims=True)
    return laziness * np.eye(states, dtype="float32") + (1 - laziness) * weights


def check_rows(chain):
    error = np.abs(chain.sum(axis=1) - 1).max()
    if error > 1e-3:
        raise ValueError(f"rows are off by {error}")


@jax.jit
def two_steps(chain):
    return chain @ chain


def legacy_two_steps(chain):
    return np.asarray(two_steps(chain))


@jax.jit
def four_steps(chain):
    like = jax.ShapeDtypeStruct(chain.shape, chain.dtype)
    return jax.pure_callback(legacy_two_steps, like, chain @ chain)


def summarize(power):
    visits = np.asarray(power).mean(axis=0)
    return Summary(int(visits.argmax()), float(visits.max()), float(visits.std()))


class Table:
    def __init__(self, columns):
        self.columns = columns
        self.rows = []

    def add(self, row):
        self.rows.append(row)

    def mean_of(self, column):
        return float(np.mean([getattr(row, column) for row in self.rows]))

    def show(self, limit=3):
        print(" ".join(f"{name:>10}" for name in self.columns))
        for row in self.rows[:limit]:
            print(" ".join(f"{value:10.4g}" for value in row))


def make_chains(options):
    rng = np.random.default_rng(options["seed"])
    chains = []
    for _ in range(options["chains"]):
        chain = random_chain(rng, options["states"], options["laziness"])
        check_rows(chain)
        chains.append(chain)
    return chains


def evolve_all(chains):
    powers = []
    for chain in tqdm(chains, desc="chains"):
        powers.append(four_steps(jnp.asarray(chain) + 0.0))
    return powers


def walk(rng, chain, length):
    state, path = 0, []
    for _ in range(length):
        chances = chain[state].astype(float)
        state = rng.choice(len(chain), p=chances / chances.sum())
        path.append(int(state))
    return path


def share_of_rests(path):
    moves = np.diff(path)
    return float((moves == 0).mean())


def main():
    logging.basicConfig(level=logging.INFO)
    chains = make_chains(OPTIONS)
    log.info("made %d chains", len(chains))
    path = walk(np.random.default_rng(1), chains[0], 50)
    print("a walk rests in", share_of_rests(path), "of its steps")
    table = Table(Summary._fields)
    for power in evolve_all(chains):
        table.add(summarize(power))
    table.show()
    print("mean share of the busiest state:", table.mean_of("share"))
    print("mean spread:", table.mean_of("spread"))


if __name__ == "__main__":
    main()
