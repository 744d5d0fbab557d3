"""Diagnoses and matches, on the native stacks that real failures left in the committed results."""

from dataclasses import replace
from itertools import pairwise

import pytest

from jaxrepro.diagnose.cures.workarounds import catalogue
from jaxrepro.diagnose.known_bugs.by_failure import (
    Match,
    known_bugs,
    matches_by_call,
    stored_failures,
)
from jaxrepro.diagnose.known_bugs.by_findings import (
    SILENT,
    Profile,
    narrowed,
    own_match,
    silent_matches,
)
from jaxrepro.diagnose.known_bugs.diagnosis import diagnose
from jaxrepro.envs.releases.table import load_table
from jaxrepro.programs.source import split_off_block
from jaxrepro.programs.targets import load_corpus

CORPUS = load_corpus()
FAILURES = stored_failures(CORPUS)
NATIVE = [(target, scene) for target, scene in FAILURES if scene.native]
FAMILIES = {target.name: target.facts.family or target.name for target in CORPUS}
VERSIONS = [release.version for release in load_table().releases]


def scenes_of(name):
    scenes = [scene for target, scene in NATIVE if target.name == name]
    assert scenes
    return scenes


def matches(scene):
    others = (failure for failure in NATIVE if failure[1] is not scene)
    return [match.target.name for match in known_bugs(scene, others)]


def test_no_failure_matches_another_family():
    pairs = {(t.name, name) for t, scene in NATIVE for name in matches(scene)}
    assert {(one, other) for one, other in pairs if FAMILIES[one] != FAMILIES[other]} == set()


def profile_of(target):
    """What a triage of it would find, if all is as it states."""
    is_bad = {version: target.facts.is_bad_on(version) for version in VERSIONS}
    cures = [w for w in catalogue() if any(map(w.is_used_by, target.facts.configs[1:]))]
    code = split_off_block(target.source)[1] + " ".join(target.facts.operations)
    newest = [version for version in VERSIONS if is_bad[version]][-1]
    edges = sum(one != other for one, other in pairwise(is_bad.values()))
    return Profile(target.facts.category, newest, code, is_bad, edges, cures)


@pytest.mark.parametrize(
    "target", [t for t in CORPUS if t.facts.category in SILENT], ids=lambda t: t.name
)
def test_a_silent_bug_matches_its_own_family_only(target):
    # This one names no operation and has one edge. No release is without the others.
    too_plain = (
        *("numpy_argument_copied", "choice_zero_weight", "poisson_variance"),
        *("numpyro_impossible_category", "numpyro_poisson_cdf", "numpyro_sparse_beta_gradient"),
    )
    families = {match.family for match in silent_matches(profile_of(target), CORPUS)}
    assert families == (set() if target.name in too_plain else {FAMILIES[target.name]})


@pytest.mark.parametrize(
    "changed",
    [
        {"code": "x = jnp.roll(padded, 1)"},
        {"category": "slowdown"},
        {"is_bad": {"0.4.35": False, "0.4.36": True, "0.5.3": True}},
        {"is_bad": {"0.4.36": False, "0.4.37": True}},
        {"edges": 0},
    ],
)
def test_a_silent_match_takes_the_operation_the_symptom_and_the_releases(changed):
    seen = {"0.4.35": False, "0.4.36": True}
    profile = Profile("wrong result", "0.4.36", "x = jnp.pad(x, 1)", seen, edges=1)
    assert [match.target.name for match in silent_matches(profile, CORPUS)] == ["pad_corners"]
    assert silent_matches(replace(profile, **changed), CORPUS) == []


@pytest.mark.parametrize(
    ("source", "jax", "found"),
    [
        ("jax.random.binomial(key, n, p)", "0.8.2", ["binomial_negative_zero"]),
        ("jax.scipy.special.expi(x)", "0.11.2", ["expi_mixed_sizes"]),
        ("jax.scipy.special.expi(x)", "0.12.2", []),
        ("jax.lax.while_loop(is_binomials, step, 0)", "0.8.2", []),
    ],
)
def test_an_endless_computation_matches_by_the_function_that_it_calls(source, jax, found):
    scene = replace(scenes_of("binomial_negative_zero")[0], jax=jax)
    assert [match.target.name for match in matches_by_call(scene, FAILURES, source)] == found


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("iterate_ref_view", "sum(jax.new_ref(table).at[0])"),
        ("equinox_error_if_replicated", "eqx.error_if(x, x < 0, 'negative')"),
        ("pallas_interpreter_error", "pl.pallas_call(kernel)"),
    ],
)
def test_another_hang_without_names_matches_by_its_call_and_its_sort(name, source):
    for scene, found in ((scenes_of(name)[0], [name]), (scenes_of("expi_mixed_sizes")[0], [])):
        assert [match.target.name for match in matches_by_call(scene, FAILURES, source)] == found


@pytest.mark.parametrize("name", ["partial_manual_scan", "rank_exits_before_collective"])
def test_a_short_check_and_a_stuck_shutdown_match_without_native_stacks(name):
    failures = [(t, replace(scene, native=[])) for t, scene in FAILURES if t.name == name]
    scene = next(scene for _, scene in failures if scene.jax == "0.4.38")
    assert [match.target.name for match in known_bugs(scene, failures)] == [name]


def test_a_release_that_a_script_leaves_out_is_no_fix_and_no_disagreement():
    (target,) = (each for each in CORPUS if each.name == "numpyro_xlogy_integer")
    assert target.facts.leaves_out("0.7.0")
    assert Match.of(target, "0.6.2", 1, "").fixed_in is None
    seen = {"0.4.33": False, "0.6.2": True, "0.7.0": True}
    assert Profile("error", "0.6.2", "", seen, edges=1).agrees_with(target.facts)


@pytest.mark.parametrize(
    ("source", "found"),
    [("x if x > 0 else -x", []), ("jax.eval_shape(layer, x)", ["equinox_eval_shape_traced_layer"])],
)
def test_an_everyday_error_matches_only_with_the_bugs_operation(source, found):
    scene = next(s for t, s in FAILURES if t.name == "equinox_eval_shape_traced_layer")
    assert "Attempted boolean conversion" in scene.message
    assert [match.target.name for match in known_bugs(scene, FAILURES, source)] == found


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("sort_many_operands", "INTERNAL: ", "FAILED_PRECONDITION: Buffer Definition Event: "),
        ("equinox_error_if_grad_of_vmap", "float0[3]", "float0[6], weak_type=True"),
    ],
)
def test_a_message_matches_however_it_is_wrapped(name, old, new):
    scene = next(scene for target, scene in FAILURES if target.name == name)
    assert old in scene.message
    wrapped = replace(scene, message=scene.message.replace(old, new))
    assert [match.target.name for match in known_bugs(wrapped, FAILURES)] == [name]


@pytest.mark.parametrize(("code", "has"), [("exp1(u)", True), ("expi(u)", True), ("exp(u)", False)])
def test_any_of_an_operations_names_will_do(code, has):
    (target,) = (each for each in CORPUS if each.name == "numpyro_gompertz_leak")
    assert target.facts.has_its_operations(code) is has


@pytest.mark.parametrize("name", ["diffrax_progress_old_runtime", "queued_allreduce"])
def test_a_crash_in_the_ffi_and_a_full_queue_of_collectives_are_known(name):
    assert any([m.target.name for m in known_bugs(each)] == [name] for each in scenes_of(name))


def test_a_bug_matches_on_a_release_where_its_reproducers_library_does_not_import():
    seen = {"0.6.2": False, "0.7.0": True}
    profile = Profile("wrong result", "0.7.0", "random.logistic(key)", seen, edges=1)
    assert [m.target.name for m in silent_matches(profile, CORPUS)] == ["numpyro_logistic_outlier"]

    scene = next(s for t, s in FAILURES if t.name == "numpyro_xlogy_integer")
    for jax, found in (("0.7.0", ["numpyro_xlogy_integer"]), ("0.4.33", [])):
        matched = known_bugs(replace(scene, jax=jax), FAILURES, "xlogy(counts, p)")
        assert [match.target.name for match in matched] == found


def test_a_short_message_matches_together_with_the_bugs_operation():
    scene = next(s for t, s in FAILURES if (t.name, s.jax) == ("numpyro_gompertz_leak", "0.5.2"))
    scene = replace(scene, stacks=[])
    assert [m.target.name for m in known_bugs(scene, FAILURES, "exp1(u)")] == [
        "numpyro_gompertz_leak"
    ]
    assert known_bugs(scene, FAILURES, "exp(u)") == []


@pytest.mark.parametrize("name", ["sharded_concatenate", "sharded_cumsum", "sharded_shift_update"])
def test_a_fault_of_sharding_matches_no_program_on_one_device(name):
    (target,) = (each for each in CORPUS if each.name == name)
    plain = "stablehlo.scatter stablehlo.concatenate @cumsum"
    assert not target.facts.has_its_operations(plain)
    assert target.facts.has_its_operations(f"{plain} jax.make_mesh((2,), ('x',))")


@pytest.mark.parametrize(
    ("message", "found"),
    [
        ("DynamicJaxprTracer has no attribute accum", ["ref_constant_write_grad"]),
        ("'jaxlib._jax.ArrayImpl' object has no attribute 'append'", []),
    ],
)
def test_a_missing_attribute_matches_by_its_name(message, found):
    scene = next(scene for target, scene in FAILURES if target.name == "ref_constant_write_grad")
    matched = known_bugs(replace(scene, message=message), FAILURES)
    assert [match.target.name for match in matched] == found


def test_a_reproducer_is_known_where_it_does_what_it_states():
    (target,) = (each for each in CORPUS if each.name == "pad_corners")
    stated, surprising = (
        Profile("wrong result", jax, "", {jax: True}, edges=0) for jax in ("0.4.36", "0.4.35")
    )
    assert [match.target for match in own_match(stated, target)] == [target]
    assert own_match(surprising, target) == []


@pytest.mark.parametrize(
    ("still_hangs", "fitting"), [(False, "callback_reenters_jax"), (True, "callback_waits_for_jit")]
)
def test_releases_narrow_a_family(still_hangs, fitting):
    scene = scenes_of("callback_reenters_jax")[0]
    seen = {"0.4.31": False, scene.jax: True, "0.5.1": still_hangs}
    first, *others = narrowed(known_bugs(scene), Profile("hang", scene.jax, "", seen, 1))
    assert (first.target.name, first.fits) == (fitting, True)
    assert others
    assert not any(match.fits for match in others)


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


@pytest.mark.parametrize("name", ["platform_of_deleted_array", "equinox_error_if_replicated"])
def test_frames_that_any_failure_could_have_match_nothing(name):
    assert not any(map(matches, scenes_of(name)))


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("batched_lapack_pool", "pool-held-by-lapack"),
        ("concurrent_ffts", "pool-held-by-fft"),
        ("equinox_error_if_replicated", "collective"),
        ("rank_exits_before_collective", "exit-waits-for-peers"),
        ("fork_after_init", "fork-after-jax"),
        ("iterate_ref_view", "tracing"),
    ],
)
def test_a_diagnosis(name, pattern):
    assert {diagnose(scene).pattern for scene in scenes_of(name)} == {pattern}


def test_native_stacks_tell_a_callback_that_reads_from_one_that_dispatches():
    for scene in scenes_of("callback_on_one_cpu"):
        assert [match.target.name for match in known_bugs(scene)] == ["callback_on_one_cpu"]


@pytest.mark.parametrize("depth", [-3, -1, 3])
def test_a_compile_that_spins_matches_at_any_depth(depth):
    scene = scenes_of("high_rank_compile")[0]
    inner = ["mlir::AffineExpr::getContext", "xla::SimplifyConjoint", "xla::Constraint::Simplify"]

    def caught_at(frames):
        return frames[-depth:] if depth < 0 else inner + frames[1:]

    moved = [stack | {"frames": caught_at(stack["frames"])} for stack in scene.native]
    assert matches(replace(scene, native=moved)) == ["high_rank_compile"]


def test_two_compiles_do_not_match_by_the_pipeline_that_runs_every_pass():
    (scene,) = (each for each in scenes_of("partial_manual_scan") if each.kind == "compile")
    other_pass = [
        stack | {"frames": [f.replace("ShardingPropagation", "Inliner") for f in stack["frames"]]}
        for stack in scene.native
    ]
    assert matches(replace(scene)) == ["partial_manual_scan"]
    assert matches(replace(scene, native=other_pass)) == []
