import itertools
import math
import random

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scripts.bench.simulation import simulate_breaks, simulate_windows

from jaxrepro.search.stats.passes import MAX_PASSES, RATE_PRIOR, RATES, passes_needed
from jaxrepro.search.stats.posterior import Posterior
from jaxrepro.search.stats.ratios import Ratio, t_quantile
from jaxrepro.search.strategies.base import Reading
from jaxrepro.search.strategies.edges import Edges, coarse_to_fine
from jaxrepro.search.strategies.steps import Steps, Threshold

MARKS = {"o": Reading.GOOD, "X": Reading.BAD, "?": Reading.OTHER}


def finished(truth, workers):
    edges = Edges(0.95)
    edges.start([[]] * len(truth))
    while batch := edges.ask(workers, []):
        for index in batch:
            edges.tell(index, MARKS[truth[index]])
    return edges.result()


@given(st.integers(2, 300))
def test_coarse_to_fine_visits_each_build_once(count):
    assert sorted(coarse_to_fine(count)) == list(range(count))


@given(st.tuples(*[st.integers(0, 12)] * 3), st.booleans(), st.sets(st.integers(0, 35), max_size=8))
@example((1, 0, 2), True, {0})
def test_a_certain_failure_gives_exact_edges_or_honest_gaps(lengths, inverted, untestable):
    outer, inner = "Xo" if inverted else "oX"
    plain = outer * (lengths[0] + 1) + inner * (lengths[1] + 1) + outer * lengths[2]
    truth = "".join("?" if index in untestable else mark for index, mark in enumerate(plain))
    testable = [index for index, mark in enumerate(truth) if mark != "?"]
    expected = [
        (a, b, truth[b] == "X") for a, b in itertools.pairwise(testable) if truth[a] != truth[b]
    ]
    edges = finished(truth, workers=1 + 2 * (len(truth) % 2)).edges()
    assert [(edge.before, edge.after, edge.broke) for edge in edges] == expected
    assert all(edge.probability >= 0.95 for edge in edges)


@given(st.lists(st.integers(0, 4), min_size=2, max_size=8), st.data())
def test_the_posterior_agrees_with_counting_every_window(passes, data):
    failed_at = data.draw(st.integers(0, len(passes) - 1))
    # A window that reaches an end of the range weighs twice all those that stop short of it.
    from_the_start, to_the_end = max(2 * failed_at, 1), max(2 * (len(passes) - failed_at - 1), 1)
    weights = {
        (first, stop): (RATE_PRIOR * RATES**2 * (1 - RATES) ** sum(passes[first:stop])).sum()
        * (from_the_start if first == 0 else 1)
        * (to_the_end if stop == len(passes) else 1)
        for first in range(failed_at + 1)
        for stop in range(failed_at + 1, len(passes) + 1)
    }
    posterior = Posterior([2 * (index == failed_at) for index in range(len(passes))], passes)
    bad = np.flatnonzero(posterior.likeliest_bad())
    assert posterior.confidence == pytest.approx(
        weights[bad[0], bad[-1] + 1] / sum(weights.values())
    )
    assert (posterior.prospects()[0] > -1e-9).all()


def test_a_build_that_needs_an_install_waits_its_turn():
    costs = [1] * 9
    edges = Edges(0.95, costs=lambda: costs)
    edges.start([[Reading.GOOD], *[[]] * 7, [Reading.BAD]])
    (best,) = edges.ask(1, [])
    costs[best] = 10
    assert edges.ask(1, []) != [best]


@pytest.mark.parametrize("simulate", [simulate_breaks, simulate_windows])
@pytest.mark.parametrize("rate", [1, 0.5])
def test_answers_are_as_sure_as_they_say(simulate, rate):
    trials = simulate(rate, 40)
    assert all(trial.answered for trial in trials)
    assert sum(trial.right for trial in trials) >= 38


def test_eight_workers_find_an_edge_in_three_rounds():
    assert max(trial.rounds for trial in simulate_breaks(1, 20, workers=8)) <= 3


@given(st.integers(1, 10), st.integers(0, 40))
def test_a_rarer_failure_needs_more_passes(failures, passes):
    needed = passes_needed((failures, passes), 0.005)
    assert passes_needed((failures + 1, passes), 0.005) <= needed
    assert needed <= passes_needed((failures, passes + 1), 0.005)


@given(st.floats(0.001, 1), st.floats(0.001, 0.2))
def test_at_a_known_rate_the_passes_needed_are_the_fewest_that_suffice(rate, miss):
    needed = passes_needed(rate, miss)
    assert needed == MAX_PASSES or (1 - rate) ** needed <= miss + 1e-12
    assert (1 - rate) ** (needed - 1) > miss - 1e-12


@pytest.mark.parametrize(
    ("degrees", "known"), [(1, 12.706), (2, 4.303), (3, 3.182), (10, 2.228), (15, 2.131)]
)
def test_students_t(degrees, known):
    assert t_quantile(0.95, degrees) == pytest.approx(known, abs=1e-3)


def test_a_ratios_interval_covers_the_truth():
    rng, covered = random.Random(0), 0
    for _ in range(600):
        low, high = Ratio.of_pairs(
            *([k * math.exp(rng.gauss(0, 0.2)) for _ in range(5)] for k in (1, 2))
        ).interval(0.9)
        covered += low < 2 < high
    assert 0.86 < covered / 600 < 0.94


def steps_in(levels, seed, noise, threshold=None):
    rng = random.Random(seed)

    def measure(index):
        return None if levels[index] is None else levels[index] * (1 + rng.expovariate(1 / noise))

    steps = Steps(0.95, threshold or Threshold())
    steps.start([[] for _ in levels])
    while asked := steps.ask(1, []):
        steps.tell(asked[0], measure(asked[0]))
    return [(step.before, step.after) for step in steps.result()]


@pytest.mark.parametrize(
    ("levels", "threshold", "steps"),
    [
        ([1] * 20 + [2] * 27, None, [(19, 20)]),
        ([1] * 13 + [60] + [1] * 33, None, [(12, 13), (13, 14)]),
        ([0] * 10 + [None] * 2 + [191] * 8, None, [(9, 12)]),
        ([1] * 5 + [4] * 5 + [16] * 5, Threshold(value=8), [(9, 10)]),
        ([1] * 5 + [2] * 5, Threshold(ratio=3), []),
    ],
)
def test_steps_in_a_number(levels, threshold, steps):
    assert all(steps_in(levels, seed, 0.05, threshold) == steps for seed in range(20))


def test_heavy_noise_is_no_change():
    assert sum(bool(steps_in([1] * 20, seed, 0.5)) for seed in range(200)) <= 4
