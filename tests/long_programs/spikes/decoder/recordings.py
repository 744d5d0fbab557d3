import numpy as np


def load(trials, cells, seed):
    rng = np.random.default_rng(seed)
    angles = rng.uniform(-1, 1, trials)
    preferred = rng.uniform(-1, 1, cells)
    rates = 3 * np.exp(-4 * (angles[:, None] - preferred) ** 2)
    return rng.poisson(rates).astype("float32"), angles.astype("float32")


def standardized(counts):
    return (counts - counts.mean(axis=0)) / (counts.std(axis=0) + 1e-6)


def shuffled(counts, seed):
    return np.random.default_rng(seed).permutation(counts)
