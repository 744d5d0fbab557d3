"""What searches conclude about made-up flaky programs, and what they say when cut short."""

import pytest
from scripts.bench.conclusions import RELEASES, SPEC
from scripts.bench.simulated import FILES, Bug, bisected, triaged

from flaky_searches import check_searches, of_each_kind
from jaxrepro.diagnose.locate.words import answer_json, answer_markdown
from jaxrepro.diagnose.triage.as_json import triage_json

FROM_33 = Bug(1, "jax", tuple(RELEASES[2:]))
ENDS = {"good": RELEASES[0], "bad": RELEASES[-1]}


def test_a_failure_of_both_sides_is_no_symptom():
    found = triage_json(triaged(Bug(0.3), 0, **FILES, repeat=50))
    assert (found["symptom"], found["alike"], found["culprits"]) == (None, False, [])
    assert "now and then, so neither is to blame" in found["notes"][0]


def test_a_steady_failure_costs_few_runs_more():
    answer = bisected(Bug(1, "library3"), 0, **FILES)
    assert [each.package for each in answer.culprits] == ["library3"]
    assert answer.runs <= 14


@pytest.mark.parametrize("max_time", [1, 15])
def test_a_triage_that_time_cuts_off_names_what_is_left(max_time):
    found = triage_json(
        triaged(FROM_33, 0, **ENDS, releases=SPEC, workarounds=False, max_time=max_time)
    )
    assert found["finished"] is False
    assert found["undone"][0].startswith("finding the symptom" if max_time == 1 else "the search")


def test_a_whole_triage_is_finished():
    found = triage_json(triaged(FROM_33, 0, **ENDS, releases=SPEC, workarounds=False))
    assert (found["finished"], found["undone"]) == (True, [])
    assert [change["after"] for change in found["changes"]] == ["0.4.33"]


def test_a_bisection_is_finished_only_with_its_package():
    bug, ends = Bug(1, "jax", tuple(RELEASES[1:])), {"good": "0.4.30", "bad": "0.4.31"}
    whole = answer_json(bisected(bug, 0, **ends))
    edge_alone = answer_json(bisected(bug, 0, **ends, blame=False))
    cut = answer_json(bisected(bug, 0, **ends, max_runs=edge_alone["runs"] + 1))
    assert whole["finished"] and edge_alone["finished"]
    assert (cut["status"], cut["finished"]) == ("found", False)
    assert "0.4.31" in cut["undone"][0]


def test_a_gap_says_which_releases_never_ran():
    answer = bisected(FROM_33, 0, **ENDS, max_runs=4, blame=False)
    markdown = answer_markdown(answer, "train", "")
    assert not answer_json(answer)["finished"]
    assert "could not be called good or bad" not in markdown


@of_each_kind
def test_a_flaky_failure_seldom_gets_a_wrong_culprit(command, among, on_both):
    check_searches(command, among, on_both, rate=0.8)
