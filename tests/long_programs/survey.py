"""How much each answer of a large survey says about each other answer."""

import itertools
import logging

import jax
import jax.numpy as jnp
import numpy as np

log = logging.getLogger("survey")
QUESTIONS = ("age", "income", "region", "schooling", "vote", "travel")
PEOPLE, CHOICES = 3_000_000, 8


def collect(seed):
    rng = np.random.default_rng(seed)
    answers = {}
    previous = rng.integers(0, CHOICES, PEOPLE, np.uint8)
    for question in QUESTIONS:
        fresh = rng.integers(0, CHOICES, PEOPLE, np.uint8)
        copies = rng.integers(0, 4, PEOPLE, np.uint8) == 0
        previous = answers[question] = np.where(copies, previous, fresh)
    return answers


def validate(answers):
    for question, column in answers.items():
        if len(column) != PEOPLE or column.max() >= CHOICES:
            raise ValueError(f"{question} is damaged")
    log.info("%d questions are whole", len(answers))


def cross_table(one, other):
    cells = one.astype(jnp.int32) * CHOICES + other
    return jnp.bincount(cells, length=CHOICES * CHOICES).reshape(CHOICES, CHOICES)


@jax.jit
def all_tables(answers):
    pairs = itertools.product(answers, answers)
    return {pair: cross_table(answers[pair[0]], answers[pair[1]]) for pair in pairs}


def entropy(shares):
    shares = shares[shares > 0]
    return float(-(shares * np.log2(shares)).sum())


def mutual_information(table):
    shares = np.asarray(table) / np.sum(table)
    shares = np.asarray(shares, dtype=float)
    return entropy(shares.sum(axis=0)) + entropy(shares.sum(axis=1)) - entropy(shares.ravel())


def strongest_tree(scores):
    joined, links = {QUESTIONS[0]}, []
    while len(joined) < len(QUESTIONS):
        options = [pair for pair in scores if pair[0] in joined and pair[1] not in joined]
        best = max(options, key=scores.get)
        joined.add(best[1])
        links.append(best)
    return links


class Matrix:
    def __init__(self, scores):
        self.scores = scores

    def row(self, question):
        cells = (f"{self.scores[question, other]:8.3f}" for other in QUESTIONS)
        return f"{question:>10}" + "".join(cells)

    def show(self):
        for question in QUESTIONS:
            print(self.row(question))


def favourites(answers, sample=10_000):
    found = {}
    for question, column in answers.items():
        counts = np.bincount(column[:sample], minlength=CHOICES)
        found[question] = int(counts.argmax()), float(counts.max() / sample)
    return found


def chi_squared(table):
    table = np.asarray(table, dtype=float)
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    return float(((table - expected) ** 2 / expected).sum())


def cramers_v(table):
    return np.sqrt(chi_squared(table) / (PEOPLE * (CHOICES - 1)))


def main():
    logging.basicConfig(level=logging.INFO)
    answers = collect(seed=7)
    validate(answers)
    tables = all_tables(answers)
    scores = {pair: mutual_information(table) for pair, table in tables.items()}
    for question, (choice, share) in favourites(answers).items():
        log.info("%s: %.0f%% chose %d", question, 100 * share, choice)
    for pair in [QUESTIONS[:2], QUESTIONS[-2:]]:
        print(*pair, f"V = {cramers_v(tables[pair]):.3f}")
    Matrix(scores).show()
    for parent, child in strongest_tree(scores):
        print(parent, "->", child)


if __name__ == "__main__":
    main()
