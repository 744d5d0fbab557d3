"""The simulated searches that take hundreds of runs each."""

import pytest

from flaky_searches import check_searches, of_each_kind


@of_each_kind
@pytest.mark.parametrize("rate", [0.2, 0.5])
def test_a_rarer_failure_seldom_gets_a_wrong_culprit(command, among, on_both, rate):
    check_searches(command, among, on_both, rate)
