"""The main patterns in a table of rainfall, from its singular vectors."""

import csv
import logging
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np

log = logging.getLogger("modes")
KEPT_MODES = 2
SMOOTHING = 3


def read_table(path):
    with open(path, newline="") as file:
        header, *rows = csv.reader(file)
    return header, np.array(rows, dtype="float32")


def describe(names, table):
    for name, column in zip(names, table.T, strict=True):
        log.info("%s: mean %.1f, wettest %.1f", name, column.mean(), column.max())


def dry_spells(column, limit=2.0):
    longest = current = 0
    for amount in column:
        current = current + 1 if amount < limit else 0
        longest = max(longest, current)
    return longest


def moving_mean(table, width):
    kernel = jnp.ones(width) / width
    return jax.vmap(lambda c: jnp.convolve(c, kernel, mode="valid"), 1, 1)(table)


def trend_of(table):
    months = jnp.arange(len(table), dtype="float32")
    centred = months - months.mean()
    return centred @ (table - table.mean(axis=0)) / (centred @ centred)


def dryness(table):
    return table.mean() / table


@jax.jit
def decompose(table):
    left, sizes, right = jnp.linalg.svd(table, full_matrices=False)
    return left * sizes, sizes, right


def explained(sizes):
    power = np.asarray(sizes) ** 2
    return power / power.sum()


def rebuild(scores, patterns, count):
    return scores[:, :count] @ patterns[:count]


def write_report(path, names, patterns, shares):
    lines = ["mode,share," + ",".join(names)]
    for number in range(KEPT_MODES):
        loadings = ",".join(f"{value:.3f}" for value in np.asarray(patterns[number]))
        lines.append(f"{number},{shares[number]:.3f},{loadings}")
    path.parent.mkdir(exist_ok=True)
    path.write_text("\n".join(lines) + "\n")


def analyse(title, names, table):
    scores, sizes, patterns = decompose(table)
    shares = explained(sizes)
    error = float(jnp.abs(rebuild(scores, patterns, KEPT_MODES) - table).mean())
    print(f"{title}: the first mode explains {shares[0]:.0%}, error {error:.2f}")
    write_report(Path("out") / f"{title}.csv", names, patterns, shares)


def seasonal_means(table, months=3):
    whole = len(table) // months * months
    return table[:whole].reshape(-1, months, table.shape[1]).mean(axis=1)


def most_alike(names, table):
    likeness = np.corrcoef(table.T) - 2 * np.eye(len(names))
    one, other = np.unravel_index(likeness.argmax(), likeness.shape)
    return names[one], names[other]


def floods(column, deviations=1.5):
    limit = column.mean() + deviations * column.std()
    return [month for month, amount in enumerate(column) if amount > limit]


def main():
    logging.basicConfig(level=logging.INFO)
    names, table = read_table(sys.argv[1])
    describe(names, table)
    for name, column in zip(names, table.T, strict=True):
        print(name, "was dry for", dry_spells(column), "months at most")
        if months := floods(column):
            print(name, "flooded in months", months)
    one, other = most_alike(names, table)
    print(f"{one} and {other} are most alike")
    wettest = seasonal_means(table).sum(axis=1).argmax()
    print("the wettest season is number", wettest)
    print("trend:", np.asarray(trend_of(jnp.asarray(table))).round(2))
    analyse("smoothed", names, moving_mean(jnp.asarray(table), SMOOTHING))
    analyse("dryness", names, dryness(jnp.asarray(table)))


if __name__ == "__main__":
    main()
