"""The two searches behind `culprits`, on made-up worlds."""

import math

from hypothesis import given
from hypothesis import strategies as st

from jaxrepro.diagnose.packages.culprit import PackageChange
from jaxrepro.search.strategies.smallest import Ties, Turn, place_of_turn, smallest_set

NAMES = [f"p{number}" for number in range(30)]
SOME = st.sampled_from(NAMES)


@given(
    st.permutations(NAMES),
    st.frozensets(SOME, min_size=1, max_size=3),
    st.dictionaries(SOME, st.lists(SOME, max_size=2), max_size=8),
)
def test_it_finds_the_causes_and_only_what_they_need(order, causes, needs):
    ties, asked = Ties(needs), set()

    def turn_of(moved):
        assert moved == ties.closed(moved)
        asked.add(moved)
        return Turn.AFTER if causes <= moved else Turn.BEFORE

    assert smallest_set(order, ties, turn_of) == ties.closed(causes)
    if not needs and len(causes) == 1:
        assert len(asked - {frozenset()}) <= math.ceil(math.log2(len(NAMES))) + 1


@given(st.permutations(NAMES), st.integers())
def test_whatever_the_world_no_change_of_the_answer_can_be_dropped(order, seed):
    def turn_of(moved):
        if len(moved) in (0, len(NAMES)):
            return Turn.AFTER if moved else Turn.BEFORE
        return list(Turn)[hash((seed, *sorted(map(NAMES.index, moved)))) % 3]

    found = smallest_set(order, Ties({}), turn_of)
    assert turn_of(found) is Turn.AFTER
    assert all(turn_of(found - {name}) is not Turn.AFTER for name in found)


@given(st.integers(1, 39), st.sets(st.integers(1, 38)))
def test_the_turn_lies_between_the_nearest_places_that_can_be_tested(first, unknown):
    def turn_of(place):
        return Turn.UNKNOWN if place in unknown else Turn.AFTER if place >= first else Turn.BEFORE

    known = set(range(40)) - unknown
    nearest = max(p for p in known if p < first), min(p for p in known if p >= first)
    assert place_of_turn(40, turn_of) == nearest


def test_a_constraint_stays_on_the_good_side():
    cases = {
        ("numpy", "1.26.4", "2.0.0", "broke"): "numpy<2",
        ("numpy", "1.26.4", "2.0.2", "broke", ("2.0.0",)): "numpy<=1.26.4",
        ("numpy", "2.0.0", "1.26.4", "broke"): "numpy>=2.0.0",
        ("jax", "0.4.38", "0.5.0", "broke"): "jax<0.5.0",
        ("equinox", "0.13.0", "0.13.1", "fixed"): "equinox>=0.13.1",
        ("six", "1.16.0", None, "broke"): "six",
        ("six", None, "1.16.0", "broke"): None,
    }
    assert {facts: PackageChange(*facts).constraint for facts in cases} == cases


@given(st.integers(1, 10), st.integers(11, 60), st.booleans())
def test_a_long_stretch_that_cannot_be_tested_is_not_walked(first, untestable_from, thorough):
    asked = []

    def turn_of(place):
        asked.append(place)
        return list(Turn)[(place >= first) + (place >= untestable_from)]

    assert place_of_turn(64, turn_of, thorough=thorough) == (first - 1, first)
    assert len(asked) <= 6
