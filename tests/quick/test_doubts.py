"""Which failures a search believes. The runs are the history's, with other marks."""

import pytest

from commands import stored
from jaxrepro.programs.endings import Outcome
from jaxrepro.search import doubts


@pytest.mark.parametrize(
    ("name", "kind", "is_harmless"),
    [
        ("callback_reenters_jax", "deadlock", True),
        ("high_rank_compile", "compile", True),
        ("eig_nonfinite", "busy", True),
        ("rank_exits_before_collective", "waiting", False),
        ("reduce_rank7_unit_axis", "SIGSEGV", False),
    ],
)
def test_only_a_hang_inside_jax_is_confirmed_by_a_run_alone_elsewhere(name, kind, is_harmless):
    in_company = stored(name, kind)
    alone = in_company | {"solo": True}
    assert not doubts.is_confirmed(in_company, [in_company], [in_company])
    assert doubts.is_confirmed(in_company, [in_company], [in_company, alone]) is is_harmless
    assert doubts.is_confirmed(in_company, [in_company, alone], [in_company, alone])


def test_a_loop_of_the_programs_own_must_show_alone():
    run = stored("eig_nonfinite", "busy")
    own = [frame for frame in run["stacks"][0]["frames"] if "source" in frame]
    run["stacks"] = [run["stacks"][0] | {"frames": own}]
    assert not doubts.company_is_no_cause(run, [run, run | {"solo": True}])


def test_a_suspected_hang_confirms_nothing_and_a_slower_pass_withdraws_it():
    suspected = stored("high_rank_compile", "compile") | {"solo": True, "suspected": True}
    assert not doubts.is_confirmed(suspected, [suspected], [suspected])
    slower = suspected | {"outcome": Outcome.PASS, "suspected": False, "starved_s": 0}
    slower["wall_s"] = suspected["timeout_s"] + 1
    assert doubts.ended_too_early([suspected, slower]) == [suspected]
    assert doubts.ended_too_early([suspected, slower | {"starved_s": 2}]) == []
