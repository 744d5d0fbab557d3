"""The harness and the corpus on real releases."""

import pytest

CALLBACK = "callback_reenters_jax"


def test_a_known_bug_that_does_not_show_is_a_surprise(jaxrepro):
    script = jaxrepro.script(
        '# /// script\n# [tool.jaxrepro]\n# expect = [{ outcome = "hang" }]\n# ///'
    )
    assert "!PASS" in jaxrepro("run", script, "--jax", "0.4.38", status=1).stdout


def test_options_are_set_after_the_scripts_own_variables(jaxrepro):
    script = jaxrepro.script("""
        import os
        os.environ["XLA_FLAGS"] = "--xla_force_host_platform_device_count=3"
        os.environ["JAX_DEBUG_NANS"] = "1"
        import jax
        assert jax.device_count() == 3 and jax.config.jax_debug_nans
        assert jax.numpy.zeros(1).dtype == "float64"
    """)
    result = jaxrepro(
        "run", script, "--jax", "0.4.30,latest", "--set", "jax_enable_x64=true", "--json"
    )
    assert [record["outcome"] for record in result.lines] == ["pass", "pass"]


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        (("--set", "jax_no_such_option=1"), "has no option"),
        (("--set", "jax_enable_x64=banana"), "true or false"),
        (("--env", "XLA_FLAGS=--xla_no_such_flag"), "xla_no_such_flag"),
    ],
)
def test_a_setting_that_cannot_take_is_a_skip(jaxrepro, flags, reason):
    script = jaxrepro.script("import jax; jax.devices()")
    for record in jaxrepro(
        "run", script, "--jax", "0.4.30,latest", "--json", *flags, status=0
    ).lines:
        assert (record["outcome"], reason in record["message"]) == ("skip", True)


def test_a_long_compile_is_named(jaxrepro):
    script = jaxrepro.script(
        """
        import jax
        def step(x, _): return jax.numpy.linalg.inv(x) + jax.numpy.sort(x), None
        lowered = jax.jit(lambda x: jax.lax.scan(step, x, None, 3000, unroll=True)).lower([[1.0]])
        lowered.compile()
    """.replace("[[1.0]]", "jax.numpy.eye(3)").replace("3000", "1500")
    )
    (record,) = jaxrepro("run", script, "--jax", "0.4.38", "--timeout", 12, "--json").lines
    assert (record["outcome"], record["kind"]) == ("hang", "compile")


def test_a_run_on_some_other_jax_is_refused(jaxrepro):
    jaxrepro.script("", "jax.py")
    result = jaxrepro("run", jaxrepro.script("import jax"), "--jax", "0.4.38", status=2)
    assert "imported jax from" in result.stderr
    assert jaxrepro.stored() == []


def test_own_python_installs_nothing_and_skips_what_it_lacks(jaxrepro):
    command = ("--command", "echo $VIRTUAL_ENV > prefix", "--in-place")
    jaxrepro("run", *command, "--jax", "0.4.38", status=0)
    prefix = (jaxrepro.folder / "prefix").read_text().strip()
    offline = {"JAXREPRO_CACHE": str(jaxrepro.folder / "cache"), "UV_OFFLINE": "1"}
    flags = (CALLBACK, "brax_ppo", "--config", "default", "--python", prefix, "--json")
    records = {r["repro"]: r for r in jaxrepro("run", *flags, env=offline, status=0).lines}
    assert (records[CALLBACK]["jax"], records[CALLBACK]["kind"]) == ("0.4.38", "deadlock")
    assert "needs brax" in records["brax_ppo"]["message"]
    assert not (jaxrepro.folder / "cache/envs").exists()


def test_the_other_founding_scenarios_behave_as_stated(jaxrepro):
    others = [
        line["name"] for line in jaxrepro("list", "--json").lines if "founding" in line["tags"]
    ]
    others = [name for name in others if name not in (CALLBACK, "brax_ppo")]
    result = jaxrepro("run", *others, "--jax", "0.4.38", "--json", status=0)
    ran = {(r["repro"], r["config"]): r["outcome"] for r in result.lines}
    assert ran["bicgstab_gpu_compile", "default"] == ran["cpu_on_cuda_build", "platforms"] == "pass"
    assert ran["pmap_stuck_input", "default"] == "hang"
    assert ("shard_map_threads", "soak") not in ran
    assert ("shard_map_threads", "profiler") not in ran
