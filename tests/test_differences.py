"""Numbers in text and arrays compare as numbers, and a cost counts only when it is large."""

import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxrepro.differences.costs import Part, largest_growth
from jaxrepro.differences.outputs import first_output_difference
from jaxrepro.differences.text import lines_in
from jaxrepro.differences.values import Value, distance, is_apart
from jaxrepro.endings import Outcome
from jaxrepro.runner import saved_outputs
from jaxrepro.search.oracles.cost import CostIsBack
from jaxrepro.search.strategies.base import Reading

FLOATS = st.floats(width=32)


@pytest.fixture
def differ(tmp_path, monkeypatch):
    """Where the last text differs from the others, as what runs printed."""
    monkeypatch.setenv("JAXREPRO_CACHE", str(tmp_path))

    def compare(*texts, stream="stdout", bad_runs=1):
        runs = [{"id": str(number)} for number in range(len(texts))]
        for run, text in zip(runs, texts, strict=True):
            (folder := saved_outputs.outputs_dir() / run["id"]).mkdir(parents=True)
            for name in saved_outputs.STREAMS.values():
                (folder / name).write_text(text * (name == stream))
            (folder / "index.json").write_text(json.dumps({"files": {}, "logged": ["no rocm"]}))
        found = first_output_difference(runs[:-bad_runs], runs[-bad_runs:], 1e-4)
        return found and found.line

    return compare


@pytest.mark.parametrize(
    "texts",
    [
        ("loss 0.5000001", "loss 0.49999997"),
        ("loss 0.1234", "loss 0.1235"),
        ("w [1. 2.]", "w [0.99999994 2.        ]"),
        ("[1e-9 5.]", "[-3e-9\n 5.]"),
        ("residual 1.1e-16", "residual 4.4e-16"),
        ("(0.5, True)", "(np.float32(0.5), np.True_)"),
        ("Array(1., dtype=float32)", "Array(1., dtype=float32, weak_type=True)"),
        ("jax 0.4.38 on [CpuDevice(id=0)]", "jax 0.12.0.1 on [TFRT_CPU_0]"),
        ("2026-01-01 09:59:59,998 loss 1", "2026-01-02 10:00:00,003 loss 1"),
        ("saved /tmp/a1/x.npy, 180 MB", "saved /tmp/b2/x.npy, 260 MB"),
        (
            "\r 0%| | 0/9 [00:00<?, ?it/s]\r99%|#| 9/9 [00:01<00:00, 8.1it/s]\n",
            "\r9it [00:07, 1it/s]",
        ),
        ("loss 1", "INFO no rocm here\nloss 1"),
        ("took 1.0\ntook 1.0", "took 1.4\ntook 1.0", "took 1.0\ntook 3.0"),
        ("loss 0.5", "loss 0.5", "loss nan", "loss nan"),
        ("loss 0.5", "loss nan", "loss nan", "loss 0.7"),
        ("loss 0.5", "loss 0.6", "loss nan", "loss 0.7"),
        ("a\r\nb 1\r\n", "\ufeffa\nb 1\n"),
    ],
)
def test_what_is_no_difference(differ, texts):
    assert differ(*texts) is None


@pytest.mark.parametrize(
    "texts",
    [
        ("loss 0.5", "loss 0.6"),
        ("loss 0.5", "loss nan"),
        ("loss inf", "loss -inf"),
        ("w [1. 2.]", "w [1. 2. 3.]"),
        ("w [1. 2.]", "w [[1. 2.]]"),
        ("[True False]", "[True True]"),
        ("1.+2.j", "1.-2.j"),
        ("Array(1., dtype=float32)", "Array(1., dtype=float64)"),
        ("converged", "diverged"),
        ("error 1e-7", "error 4e-7", "error 3.2"),
        ("worst 23.7", "worst nan", "worst 23.7", "worst 130.8"),
        ("took 1.0, loss 0.5", "took 1.4, loss 0.5", "took 1.2, loss 0.7"),
        (
            "\r 0%| | 0/9 [00:00<?, ?it/s]INFO loss 1",
            "\r50%|#| 4/9 [00:01<00:01, 4it/s]INFO loss 2",
        ),
    ],
)
def test_what_is_a_difference(differ, texts):
    assert differ(*(f"start\n{text}" for text in texts)) == 2


def test_words_that_are_new_in_each_run_are_set_aside(differ):
    assert differ("run kqzv", "run wpxa", "run mmno", "run abzz", bad_runs=2) is None


def test_on_stderr_numbers_count_and_new_warnings_do_not(differ):
    assert differ("a 1\nloss 1", "x.py:3: Warning: old\na 1\nloss 2", stream="stderr") == 2


@given(st.lists(FLOATS, min_size=1, max_size=40), st.sampled_from([repr, str, json.dumps]))
def test_a_printed_array_is_read_back(numbers, show):
    array = np.float32(numbers)
    (line,) = lines_in(show(array.tolist() if show is json.dumps else array.astype(float)))
    (value,) = line.values
    assert np.allclose(value.numbers, array, equal_nan=True)


@given(st.text("0123456789[]., -+e:/\r\nnaifj%|<", max_size=60) | st.text(max_size=30))
def test_any_text_is_read_and_equals_itself(text):
    for one, other in zip(lines_in(text), lines_in(text), strict=True):
        assert not any(map(distance, one.values, other.values))


@given(st.lists(st.tuples(FLOATS, FLOATS), min_size=1, max_size=9))
def test_distance_is_symmetric_and_zero_only_for_equals(pairs):
    a, b = np.float32(pairs).T
    there, back = distance(Value.of(a), Value.of(b)), distance(Value.of(b), Value.of(a))
    assert there == back
    assert (there == 0) == np.array_equal(a, b, equal_nan=True)


def test_whole_numbers_shapes_and_dtypes_have_no_tolerance():
    large = np.array([2**62, 1])
    assert is_apart(Value.of(large), Value.of(large + np.array([1, 0])), 1e-4)
    for other in (large.reshape(1, 2), large.astype(np.uint64)):
        assert distance(Value.of(large), Value.of(other)) == math.inf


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
    assert largest_growth(runs(), runs(other=0.5)).part == Part("other")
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
