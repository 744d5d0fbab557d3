"""Hold many simulated searches against the share of wrong answers that is allowed."""

from collections import Counter

import pytest
from scripts.bench.conclusions import conclusion

SEARCHES = {"packages": 120, "releases": 40}
of_each_kind = pytest.mark.parametrize(
    ("command", "among", "on_both"),
    [
        ("triage", "packages", True),
        ("triage", "packages", False),
        ("triage", "releases", True),
        ("bisect", "packages", True),
        ("bisect", "packages", False),
        ("bisect", "releases", True),
        ("bisect", "releases", False),
    ],
)


def check_searches(command, among, on_both, rate):
    searches = SEARCHES[among]
    found = Counter(conclusion(command, among, rate, on_both, seed) for seed in range(searches))
    assert found["wrong"] <= 0.05 * searches
    assert found["right"] >= 0.75 * searches
