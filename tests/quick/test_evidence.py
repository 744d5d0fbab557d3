"""What an error's own words say, and how few runs a certain failure takes."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scripts.bench.simulated import FILES, Ending, triaged

from jaxrepro.programs.endings import Outcome
from jaxrepro.run.raised_in_jax import jax_frames_of
from jaxrepro.run.record import timed_out
from jaxrepro.run.verdict.missing_api import lacking_name, version_stated
from jaxrepro.run.verdict.outcome import Verdict
from jaxrepro.run.verdict.signature import failure_of
from jaxrepro.search.strategies.smallest import Turn, place_of_turn

NO_KEYWORD = Ending(Outcome.ERROR, "TypeError", "fit() got an unexpected keyword argument 'rate'")


@pytest.mark.parametrize(
    ("kind", "message", "name"),
    [
        (
            "AttributeError",
            "module 'jax.random' has no attribute 'KeyArray'",
            "jax.random.KeyArray",
        ),
        (
            "ImportError",
            "cannot import name 'tril' from 'scipy.linalg' (x.py)",
            "scipy.linalg.tril",
        ),
        ("ModuleNotFoundError", "No module named 'jax.experimental.maps'", "jax.experimental.maps"),
        ("AttributeError", "`np.Inf` was removed in the NumPy 2.0 release.", "numpy.Inf"),
        ("AttributeError", "jax.tree_map was removed in JAX v0.6.0: use", "jax.tree_map"),
        ("AttributeError", "'Model' object has no attribute 'fit'", None),
        ("ValueError", "No module named 'x'", None),
    ],
)
def test_the_name_that_a_package_lacks(kind, message, name):
    assert lacking_name(kind, message) == name


@given(st.text(), st.sampled_from(["No module named '{}'", "module 'a' has no attribute '{}'"]))
def test_a_lacking_name_is_never_more_than_a_name(text, form):
    name = lacking_name("AttributeError", form.format(text)) or ""
    assert all(each.isalnum() or each in "._" for each in name)


@pytest.mark.parametrize(
    ("kind", "innermost", "is_raise", "is_jaxs"),
    [
        ("ValueError", "site-packages/jax/_src/core.py", True, True),
        ("TypeError", "site-packages/jax/_src/core.py", False, True),
        ("ValueError", "site-packages/jax/_src/compiler.py", False, False),
        ("JaxRuntimeError", "site-packages/jax/_src/compiler.py", True, False),
        ("ValueError", "train.py", True, False),
    ],
)
def test_only_what_jaxs_python_raises_is_jaxs(kind, innermost, is_raise, is_jaxs):
    frames = [(innermost, 1, "inner"), ("site-packages/jax/_src/api.py", 2, "outer")]
    error = {"type": kind, "message": "", "origin": {"frames": frames, "is_raise": is_raise}}
    assert bool(jax_frames_of(error)) == is_jaxs


@given(st.integers(2, 40), st.data())
def test_a_likely_place_saves_runs_and_never_misleads(count, data):
    true, likely = (data.draw(st.integers(1, count - 1)) for _ in range(2))
    asked = []

    def turn_of(place):
        asked.append(place)
        return Turn.AFTER if place >= true else Turn.BEFORE

    assert place_of_turn(count, turn_of, [likely - 1, likely]) == (true - 1, true)
    assert likely != true or len(asked) <= 2


def counted(program):
    runs = []
    return runs, lambda run: (runs.append(run), program(run))[1]


def test_an_error_that_repeats_exactly_needs_one_pass_of_each_release():
    runs, program = counted(lambda run: NO_KEYWORD if run.patch() > 31 else Ending())
    flags = {"good": "0.4.28", "bad": "0.4.36", "releases": "0.4.28..0.4.36", "workarounds": False}
    case = triaged(program, jobs=1, **flags)
    assert [change.after.version for change in case.changes] == ["0.4.33"]
    passes = [run.job.key for run in runs if run.patch() <= 31]
    assert len(passes) == len(set(passes))


def test_the_innermost_library_is_tried_first():
    frames = [{"file": "library9/core.py", "line": 1, "function": "fit"}]
    stack = {"process": 0, "thread": "main", "frames": frames, "culprit": True}
    failing = Ending(NO_KEYWORD.outcome, NO_KEYWORD.kind, NO_KEYWORD.message, stacks=[stack])
    runs, program = counted(lambda run: failing if run.installed["library9"] == "2" else Ending())
    case = triaged(program, **FILES, workarounds=False)
    assert [each.package for each in case.releases.culprits] == ["library9"]
    assert len({run.job.environment.name for run in runs}) == 3


@pytest.mark.parametrize(
    ("package", "message", "version"),
    [
        ("jax", "It was deprecated in JAX v0.4.25 and removed in JAX v0.6.0.", "0.6.0"),
        ("flax", "This is an error starting from Flax version 0.12.0.", "0.12.0"),
        ("jax", "This needs jaxlib 0.5.0, or ajax 1.2.", None),
    ],
)
def test_the_version_that_a_message_names(package, message, version):
    assert version_stated(package, message) == version


def test_a_check_that_a_library_moves_within_one_call_is_one_failure():
    def failure(function, *lines):
        own = [{"file": "own.py", "line": 1, "function": "f", "source": each} for each in lines]
        frames = [{"file": "library/core.py", "line": 1, "function": function}, *own]
        stack = {"process": 0, "thread": "main", "frames": frames, "culprit": True}
        return failure_of(Verdict(Outcome.ERROR, "ValueError", "no lists"), [stack])

    outer, inner = failure("check", "Model()"), failure("check", "self.layers = []", "Model()")
    assert outer.is_like(inner)
    assert inner.is_like(outer)
    assert not inner.is_like(failure("other", "Model()"))
    assert not inner.is_like(failure("check", "self.heads = []", "Model()"))


def test_a_timeout_is_known_as_one_whatever_the_clock_says():
    hang = {"outcome": Outcome.HANG, "wall_s": 0.49, "timeout_s": 0.5}
    assert timed_out(hang | {"timed_out": True})
    assert not timed_out(hang | {"timed_out": False, "wall_s": 0.6})
    assert [timed_out(hang), timed_out(hang | {"wall_s": 0.5})] == [False, True]
