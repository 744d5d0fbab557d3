"""The matrix of a store, with a row for every reproducer and benchmark, run or not."""

from jaxrepro.programs.targets import load_corpus, load_timings
from jaxrepro.run.store.files import Store
from jaxrepro.track.history.matrix import Matrix


def load_matrix(store: Store, *, keep_examples: bool = False) -> Matrix:
    matrix = Matrix([*load_corpus(), *load_timings()], keep_examples=keep_examples)
    return matrix.extend(store.records())
