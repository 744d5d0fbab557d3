"""The rules by which printed text and arrays differ, and what is learned from the runs."""

import json
import math
import random
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxrepro.diagnose.comparing.settling import is_no_luck
from jaxrepro.diagnose.differences import fields
from jaxrepro.diagnose.differences.difference import Cause, Runs
from jaxrepro.diagnose.differences.outputs import survey_outputs
from jaxrepro.diagnose.differences.text import array_of, lines_of, pattern_of, series_of
from jaxrepro.diagnose.differences.values import Value, distance, is_apart, noise_in
from jaxrepro.run import output_cache, saved_outputs
from jaxrepro.run.saved_outputs import OutputSaver

FLOATS = st.floats(width=32)
LOGGED = {"no rocm here": False, "x.py:3: Warning: old": False, "[3] loss=0.5": True}


@pytest.fixture
def survey(tmp_path, monkeypatch):
    """Of runs that printed these texts. The good side has jax 0.4.38, and the bad 0.12.0.1."""
    monkeypatch.setenv("JAXREPRO_CACHE", str(tmp_path))
    numbers = iter(range(10**6))

    def run(text, jax, stream):
        name = f"run{next(numbers)}"
        saver = OutputSaver(tmp_path / name)
        saver.feed(stream, text.encode())
        places = {Path(f"/envs/{jax}-x"): "<env>"}
        saver.keep(output_cache.new_folder(output_cache.outputs_dir(), name), {}, places, LOGGED)
        return {"id": name, "packages": {"jax": jax, "pytz": "2024.1"}, "python": "3.11.7"}

    def of(good, bad, clocked=(), nudged=(), stream=1):
        kinds = zip(
            (good, bad, clocked, nudged), ("0.4.38", "0.12.0.1", "0.4.38", "0.4.38"), strict=True
        )
        runs = Runs(*([run(text, jax, stream) for text in texts] for texts, jax in kinds))
        return survey_outputs(runs, 1e-4)

    return of


def causes(found):
    return {each.cause for each in found.differences}


def first(found):
    return next((each for each in found.differences if each.cause is Cause.SIDE), None)


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        ("loss 0.5000001", "loss 0.49999997"),
        ("loss 0.1234", "loss 0.1235"),
        ("loss 1", "loss 0.999999"),
        ("w [1. 2.]", "w [0.99999994 2.        ]"),
        ("[1e-9 5.1 3.2 4.1 2.2]", "[-3e-9\n 5.1000001 3.2000001 4.1000001 2.2000001]"),
        ("(0.5, True)", "(np.float32(0.5), np.True_)"),
        ("Array(1., dtype=float32)", "Array(1., dtype=float32, weak_type=True)"),
        ("jax 0.4.38 on [CpuDevice(id=0)]", "jax 0.12.0.1 on [TFRT_CPU_0]"),
        ("in /envs/0.4.38-x/jax/a.py:12", "in /envs/0.12.0.1-x/jax/a.py:99"),
        (
            "\r 0%| | 0/9 [00:00<?, ?it/s]\r50%|# | 4/9 [00:01<00:00, 8.1it/s]"
            "\r100%|##| 9/9 [00:01<00:00, 8.1it/s]\n",
            "\r 0%| | 0/9 [00:00<?, ?it/s]\r100%|##| 9/9 [00:18<00:00, 2.0s/it]\n",
        ),
        ("loss 1", "INFO no rocm here\nloss 1"),
        ("a\r\nb 1\r\n", "\ufeffa\nb 1\n"),
    ],
)
def test_what_is_no_difference(survey, good, bad):
    assert survey([good], [bad]).differences == []


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        ("loss 0.5", "loss 0.6"),
        ("loss 0.100", "loss 0.101"),
        ("loss 0.5", "loss nan"),
        ("loss inf", "loss -inf"),
        ("charge 1.6e-19", "charge 3.2e-19"),
        ("w [1. 2.]", "w [1. 2. 3.]"),
        ("w [1. 2.]", "w [[1. 2.]]"),
        ("[True False]", "[True True]"),
        ("1.+2.j", "1.-2.j"),
        ("Array(1., dtype=float32)", "Array(1., dtype=float64)"),
        ("converged", "diverged"),
        ("[10000, 0.95]", "[10000, 0.94]"),
        ("[-1e9 -1e9 -1e9 0.95]", "[-1e9 -1e9 -1e9 0.94]"),
        ("[3.0000001e9 0.95]", "[3e9 0.94]"),
        ("[[25000, 0.95], [50000, 0.1]]", "[[25001, 0.95], [50000, 0.1]]"),
        ("tokens 50256", "tokens 50257"),
        ("seed 12345678901234567890123", "seed 12345678901234567890124"),
        ("0.12345678 1000", "0.43456784 1000"),
        ("11689512 1234", "11689513 1234"),
        ("checksum 3fa9c1d2e0", "checksum 3fa9c1d2e1"),
        ("built 2026-01-01 12:00:00", "built 2026-01-02 12:00:00"),
        ("model 1.2.3", "model 1.2.4"),
        ("needs 180 MB", "needs 260 MB"),
        ("read /data/train/a.npy", "read /data/test/a.npy"),
        ("year 2024.1", "year 2025.1"),
        ("loss 0.5\r", "loss 0.6\r"),
        ("loss 0.5\rdone", "loss 0.6\rdone"),
        ("损失0.5", "损失0.6"),
        (
            "\r100%|#| 9/9 [00:01<00:00, 8.1it/s, loss=0.5]",
            "\r100%|#| 9/9 [00:09<00:00, 1.1s/it, loss=0.6]",
        ),
    ],
)
def test_what_is_a_difference_whatever_it_looks_like(survey, good, bad):
    assert first(survey([f"start\n{good}"] * 2, [f"start\n{bad}"] * 2)).where == "line 2 of stdout"


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        (["run kqzv", "run wpxa"], ["run mmno", "run abzz"]),
        (["run 12ab34", "run a4f0c1"], ["run 938812", "run 7e1234"]),
        (["took 1.0\ntook 1.0", "took 1.4\ntook 1.0"], ["took 1.0\ntook 3.0"]),
        (["took 1.0", "took 1.1"], ["took 1.0", "took 90.0", "took 1.2"]),
        (["09:59:59,998 loss 1", "10:00:04,100 loss 1"], ["10:00:00,003 loss 1"]),
        (
            ["saved /tmp/a1x/w.npy", "saved /tmp/q_7/w.npy"],
            ["saved /tmp/b2/w.npy", "saved /tmp/c/w.npy"],
        ),
    ],
)
def test_what_varies_between_good_runs_is_set_aside(survey, good, bad):
    assert causes(survey(good, bad)) == {Cause.CHANCE}


@pytest.mark.parametrize(
    "line",
    ["took {t}, loss {x}", "run {id} loss {x}", "[{t}, {x}]", "{t}\n{x}", "{{'t': {t}, 'x': {x}}}"],
)
def test_a_change_is_found_beside_what_varies(survey, line):
    runs = [(1.25, "a3f9", 0.53), (1.91, "77b0c", 0.53), (1.44, "e1e1", 0.54), (1.1, "90", 0.54)]
    texts = [line.format(t=t, id=name, x=x) for t, name, x in runs]
    assert "0.54" in first(survey(texts[:2], texts[2:])).shown[1]


def test_a_value_far_outside_the_spread_of_a_draw_is_a_difference(survey):
    assert first(survey(["mean 0.503", "mean 0.511"], ["mean 0.92", "mean 0.89"]))


@pytest.mark.parametrize(
    ("bad", "nudged", "cause"),
    [
        ("0.7", ["0.6", "0.4"], Cause.ROUNDING),
        ("0.7", ["0.501", "0.499"], Cause.SIDE),
        ("nan", ["nan", "0.5"], Cause.ROUNDING),
        ("130.8", ["nan", "0.5"], Cause.SIDE),
        ("0.7", ["nan", "nan"], Cause.ROUNDING),
    ],
)
def test_what_rounding_explains(survey, bad, nudged, cause):
    assert causes(survey(["0.5"] * 2, [bad] * 2, ["0.5"], nudged)) == {cause}


def test_later_chaos_excuses_no_earlier_line(survey):
    good, bad, nudged = (
        "loss " + "\nloss ".join(text.split())
        for text in ("1.5 1.4 1.3 0.2", "1.6 1.4 1.3 0.9", "1.5 1.4 1.3 0.7")
    )
    assert first(survey([good], [bad], [good], [nudged])).where == "line 1 of stdout"


def test_rounding_may_move_a_line_by_less_than_print_shows(survey):
    good, bad, nudged = (
        "residual " + "\nresidual ".join(text.split())
        for text in ("4.277e-03 1.000e-06", "4.279e-03 1.400e-06", "4.277e-03 1.300e-06")
    )
    assert causes(survey([good], [bad], [good], [nudged])) == {Cause.ROUNDING}


def test_on_stderr_the_programs_own_text_counts(survey):
    def on_stderr(good, bad):
        return survey([good], [bad], stream=2)

    assert first(on_stderr("converged", "diverged")).where == "line 1 of stderr"
    noisy = (
        "x.py:7: Warning: old\nloss 1\nE0000 00:00:1.2 77 alarm.cc:73] It is slow:\n  %x = f32[3]"
    )
    assert on_stderr("loss 1", noisy).differences == []
    assert causes(on_stderr("", "INFO [3] loss=0.5")) == {Cause.LIBRARY}


@pytest.mark.parametrize("at", [3, 100, 197])
def test_every_part_of_a_long_output_is_compared(survey, monkeypatch, at):
    monkeypatch.setattr(fields, "LINES_AT_EACH_END", 10)
    good = [f"step {step} loss 0.5" for step in range(200)]
    bad = [line.replace("0.5", "0.6") if step == at else line for step, line in enumerate(good)]
    found = survey(["\n".join(good)], ["\n".join(bad)])
    assert (first(found).where, found.cut_short) == (f"line {at + 1} of stdout", [])


def test_a_middle_that_is_not_compared_is_named(survey, monkeypatch):
    monkeypatch.setattr(saved_outputs, "MAX_TEXT_BYTES", 1000)
    good, bad = ("same\n" * 999 + f"{word}\n" + "same\n" * 999 for word in ("one", "two"))
    assert survey([good], [bad]).cut_short == ["the middle of stdout, which is too long"]
    assert survey([good], [good]).cut_short == []
    assert first(survey([good + "loss 1"], [good + "loss 2"])).shown == ("loss 1", "loss 2")


def test_labels_that_agree_by_luck_are_counted(survey):
    draw = random.Random(0)
    texts = [
        "\n".join(f"{name} {draw.choice(['cat', 'dog'])}" for name in "abcdefghij")
        for _ in range(4)
    ]
    assert survey(texts[:2], texts[2:]).drawn >= 5


@given(st.lists(FLOATS, min_size=1, max_size=40), st.sampled_from([repr, str, json.dumps]))
def test_a_printed_array_is_read_back(numbers, show):
    array = np.float32(numbers)
    (line,) = lines_of(show(array.tolist() if show is json.dumps else array.astype(float)))
    (token,) = pattern_of(line, {"array", "shape"})[1]
    assert np.allclose(array_of(token).numbers, array, equal_nan=True)


@given(st.text("0123456789[]., -+e:/\r\nnaifj%|<", max_size=60) | st.text(max_size=30))
def test_any_text_is_read_and_equals_itself(text):
    for token in (each for line in lines_of(text) for each in pattern_of(line, ())[1]):
        read = array_of if token.kind == "array" else lambda token: series_of([token])
        assert not is_apart(read(token), read(token), 0)


@given(st.lists(st.tuples(FLOATS, FLOATS), min_size=1, max_size=9))
def test_distance_is_symmetric_and_zero_only_for_equals(pairs):
    a, b = np.float32(pairs).T
    there, back = distance(Value.of(a), Value.of(b)), distance(Value.of(b), Value.of(a))
    assert there == back
    assert (there == 0) == np.array_equal(a, b, equal_nan=True)


@given(st.lists(st.tuples(FLOATS, FLOATS), min_size=1, max_size=9), st.booleans())
def test_a_repeat_is_never_beyond_the_noise_that_it_shows(pairs, by_chance):
    a, b = map(Value.of, np.float32(pairs).T)
    assert not is_apart(a, b, 1e-4, noise_in(a, [b], by_chance=by_chance))


@given(st.lists(FLOATS, max_size=9), st.floats(1e-30, 1e30))
def test_no_neighbour_that_agrees_hides_one_percent(neighbours, entry):
    a, b = (Value.of(np.array([*neighbours, entry * factor])) for factor in (1, 1.01))
    assert is_apart(a, b, 1e-4)


def test_a_huge_neighbours_noise_is_not_lent():
    good, nudged, bad = (
        Value.of(np.array(x)) for x in ([3e9, 0.95], [3.00001e9, 0.950001], [3e9, 0.94])
    )
    assert is_apart(good, bad, 1e-4, noise_in(good, [nudged]))


def test_whole_numbers_shapes_and_dtypes_have_no_tolerance():
    large = np.array([2**62, 1])
    assert is_apart(Value.of(large), Value.of(large + np.array([1, 0])), 1e-4)
    assert is_apart(Value.of(np.float32([50256, 11])), Value.of(np.float32([50257, 11])), 1e-4)
    for other in (large.reshape(1, 2), large.astype(np.uint64)):
        assert distance(Value.of(large), Value.of(other)) == math.inf


def test_a_streak_of_one_label_is_no_difference_where_others_are_drawn(survey):
    def printed(labels):
        return [f"train {['cat', 'dog'][at % 2]}\ntest {label}" for at, label in enumerate(labels)]

    streak = survey(printed(["cat"] * 7), printed(["dog"] * 5 + ["cat"]))
    assert not is_no_luck(first(streak), streak.drawn)
    longer = survey(printed(["cat"] * 9), printed(["dog"] * 8))
    assert is_no_luck(first(longer), longer.drawn)
