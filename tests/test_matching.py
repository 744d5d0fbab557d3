"""Diagnoses and matches, on the native stacks that real failures left in the committed results."""

import pytest

from jaxrepro.corpus.targets import load_corpus
from jaxrepro.triage.diagnosis import diagnose
from jaxrepro.triage.known import known_bugs, stored_failures

CORPUS = load_corpus()
NATIVE = [(target, scene) for target, scene in stored_failures(CORPUS) if scene.native]
FALSE_MATCHES = {
    ("callback_reenters_jax", "callback_waits_for_jit"),
    ("callback_waits_for_jit", "callback_reenters_jax"),
}


def scenes_of(name):
    scenes = [scene for target, scene in NATIVE if target.name == name]
    assert scenes
    return scenes


def matches(scene):
    others = (failure for failure in NATIVE if failure[1] is not scene)
    return [match.target.name for match in known_bugs(scene, others)]


def test_the_only_false_matches_are_those_that_the_docs_report():
    """Three callback deadlocks share a mechanism. If one is told apart, correct the figures."""
    false = {(t.name, name) for t, scene in NATIVE for name in matches(scene) if name != t.name}
    assert false == FALSE_MATCHES


@pytest.mark.parametrize(
    "name",
    [
        "aot_lapack_fresh_process",
        "array_in_pytree_metadata",
        "svd_of_infinity",
        "treedef_tuple_of_none",
    ],
)
def test_a_failure_matches_its_own_bug_on_a_distant_release(name):
    scenes = scenes_of(name)
    assert len({scene.jax for scene in scenes}) > 1
    assert all(matches(scene) == [name] for scene in scenes)


@pytest.mark.parametrize("name", ["platform_of_deleted_array", "rank_exits_before_collective"])
def test_frames_that_any_failure_could_have_match_nothing(name):
    assert not any(map(matches, scenes_of(name)))


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("batched_lapack_pool", "pool-held-by-lapack"),
        ("concurrent_ffts", "pool-held-by-fft"),
        ("equinox_error_if_replicated", "collective"),
        ("rank_exits_before_collective", "collective"),
        ("fork_after_init", "fork-after-jax"),
        ("iterate_ref_view", "tracing"),
    ],
)
def test_a_diagnosis(name, pattern):
    assert {diagnose(scene).pattern for scene in scenes_of(name)} == {pattern}


def test_native_stacks_tell_a_callback_that_reads_from_one_that_dispatches():
    for scene in scenes_of("callback_on_one_cpu"):
        assert [match.target.name for match in known_bugs(scene)] == ["callback_on_one_cpu"]
