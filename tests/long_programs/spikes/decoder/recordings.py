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


def tuning_curve(counts, angles, bins=6):
    places = np.digitize(angles, np.linspace(-1, 1, bins + 1)[1:-1])
    return np.array([counts[places == place].mean(axis=0) for place in np.unique(places)])


def sharpest_cell(counts, angles):
    curve = tuning_curve(counts, angles)
    return int((curve.max(axis=0) - curve.min(axis=0)).argmax())
