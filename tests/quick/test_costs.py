"""A cost counts when it is sure, and a user would feel it."""

import pytest

from jaxrepro.diagnose.differences.costs import Part, largest_growth, stated_growth
from jaxrepro.diagnose.oracles.cost import CostIsBack
from jaxrepro.programs.endings import Outcome
from jaxrepro.programs.facts import Config, Cost
from jaxrepro.programs.version_ranges import VersionRanges
from jaxrepro.search.strategies.base import Reading


def runs(**phases):
    costs = [
        {
            "phase": p,
            "function": "f",
            "file": "",
            "line": 1,
            "seconds": s,
            "cpu_s": s,
            "mb": 0,
            "count": 1,
        }
        for p, s in ({"import": 1, "trace": 0.1, "compile": 0.4, "other": 0.1} | phases).items()
    ]
    total = sum(cost["seconds"] for cost in costs)
    return [
        {"costs": costs, "wall_s": total, "cpu_s": total, "peak_rss_mb": 200, "metrics": {}}
    ] * 2


def test_a_workload_is_judged_by_the_phases_that_it_reports():
    def reporting(run_s):
        metrics = {"trace_s": 0.1, "compile_s": 1, "run_s": run_s}
        return [run | {"metrics": metrics} for run in runs()]

    assert largest_growth(reporting(0.001), reporting(0.002)).part.metric == "run_s"
    assert largest_growth(reporting(0.001), reporting(0.0011)) is None


def test_which_costs_count():
    assert largest_growth(runs(), runs(other=0.6)).part == Part("other")
    assert largest_growth(runs(), runs(compile=2)).part.phase == "compile"
    assert largest_growth(runs(), runs(compile=0.9, other=0.2)) is None
    assert largest_growth(runs(other=1), runs(trace=1)) is None  # it only moved


def test_waiting_for_a_core_is_no_slowdown():
    waiting = runs(other=0.9)
    waiting[0]["costs"][-1]["cpu_s"] = 0.1
    assert largest_growth(runs(), waiting).part == Part("other")
    waiting[0]["starved_s"] = 0.8
    assert largest_growth(runs(), waiting) is None


def test_a_cure_counts_on_a_machine_that_has_become_busy():
    oracle = CostIsBack(largest_growth(runs(), runs(other=0.9)))
    slow = runs()[0] | {"outcome": Outcome.PASS, "alone": True, "wall_s": 6}
    assert oracle.read(0, slow) is Reading.BAD  # the loss has only moved
    assert oracle.read(0, slow | {"starved_s": 4.4}) is Reading.GOOD


@pytest.mark.parametrize(
    ("before", "after", "counts"),
    [
        ({"other": 10}, {"other": 13}, True),
        ({"other": 3000}, {"other": 3900}, True),
        ({"other": 10}, {"other": 12}, False),
        ({"other": 1}, {"other": 1.3}, False),
        ({"other": 0.01}, {"other": 0.3}, True),
        ({"other": 600, "compile": 1}, {"other": 600, "compile": 9}, False),
    ],
)
def test_one_rule_for_any_length_of_run(before, after, counts):
    assert bool(largest_growth(runs(**before), runs(**after))) is counts


def test_a_slowdown_that_is_spread_over_the_phases():
    good, bad = (dict.fromkeys(("trace", "compile", "other"), s) for s in (2, 2.9))
    assert largest_growth(runs(**good), runs(**bad)).part == Part()


def test_a_cost_that_the_script_states_counts_however_small():
    def reporting(step_s):
        return [run | {"metrics": {"step_s": step_s}} for run in runs()]

    stated = Config(costs=(Cost("slowdown", VersionRanges.parse("all"), "step_s", 3, "0.4.30"),))
    assert stated_growth(reporting(1e-4), reporting(4e-4), stated).part.metric == "step_s"
    assert stated_growth(reporting(1e-4), reporting(2e-4), stated) is None
    assert stated_growth(reporting(1e-4), reporting(4e-4), Config()) is None
