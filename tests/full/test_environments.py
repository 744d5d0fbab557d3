"""The cache, against the real package index."""

import socket

import pytest

from commands import needing
from conftest import eventually, in_namespace, is_alive
from jaxrepro.envs.build import folder_size
from jaxrepro.envs.cache import lease
from jaxrepro.envs.spec import spec_for
from jaxrepro.run.watching import procfs
from wheelhouse import OURS, write_wheel


@pytest.fixture
def cache(jaxrepro):
    jaxrepro.env["JAXREPRO_CACHE"] = str(jaxrepro.folder / "cache")
    return jaxrepro.folder / "cache"


def titles(jaxrepro):
    return [line["title"] for line in jaxrepro("envs", "--json", status=0).lines]


def folders(cache):
    return [*cache.glob("envs/*"), *cache.glob("partial/*")]


def test_two_commands_build_one_environment_once(jaxrepro, cache):
    script = jaxrepro.script(needing("six==1.16.0", "import six"))
    both = [jaxrepro.start("run", script) for _ in range(2)]
    assert sum(process.communicate()[1].count("installing") for process in both) == 1
    assert [record["packages"] for record in jaxrepro.stored()] == [{"six": "1.16.0"}] * 2
    assert len(folders(cache)) == 1


def test_the_limit_evicts_all_but_what_is_in_use(jaxrepro, cache):
    jaxrepro.env["JAXREPRO_CACHE_LIMIT"] = "1K"
    wait = "while os.path.exists('busy'): time.sleep(0.1)"
    body = f"import os, time\nopen('busy', 'w')\n{wait}\nimport six"
    busy = jaxrepro.start(
        "run", jaxrepro.script(needing("six==1.16.0", body), "busy.py"), "--in-place"
    )
    eventually((jaxrepro.folder / "busy").exists)
    for version in ("1.15.0", "1.14.0"):
        jaxrepro("run", jaxrepro.script(needing(f"six=={version}")), status=0)
    assert titles(jaxrepro) == ["Python with six==1.16.0", "Python with six==1.14.0"]
    jaxrepro("envs", "--prune", status=0)
    assert titles(jaxrepro) == ["Python with six==1.16.0"]
    (jaxrepro.folder / "busy").unlink()
    busy.communicate()
    assert busy.returncode == 0


def test_a_full_cache_makes_room_for_more_than_one(jaxrepro, cache):
    def install(minor):
        jaxrepro("run", jaxrepro.script(needing(f"six==1.{minor}.0")), status=0)

    for minor in range(11, 16):
        install(minor)
    size = folder_size(cache / "envs", set())
    jaxrepro.env["JAXREPRO_CACHE_LIMIT"] = f"{size * 1.1 // 1024:.0f}K"
    install(16)
    assert titles(jaxrepro) == [f"Python with six==1.{minor}.0" for minor in range(13, 17)]


def test_an_environment_that_was_changed_is_built_again(jaxrepro, cache):
    script = jaxrepro.script(needing("six==1.16.0", "import six"))
    jaxrepro("run", script, status=0)
    next(cache.glob("envs/*/bin/python")).unlink()
    assert "installing" in jaxrepro("run", script, status=0).stderr


def test_a_kill_during_an_install_leaves_nothing(jaxrepro, cache):
    harness = jaxrepro.start("run", jaxrepro.script("import jax"), "--jax", "0.4.30")
    eventually(
        lambda: list(cache.glob("downloads/**/*.whl")) or list(cache.glob("downloads/.tmp*/*/*.py"))
    )
    helpers = procfs.descendants(harness.pid)
    harness.kill()
    harness.communicate()
    eventually(lambda: not any(map(is_alive, helpers)))
    assert (folders(cache), jaxrepro.stored()) == ([], [])


def test_no_network_is_one_message_and_no_result(jaxrepro, cache):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        env = {
            "UV_DEFAULT_INDEX": f"http://127.0.0.1:{closed.getsockname()[1]}",
            "UV_HTTP_RETRIES": "0",
        }
        result = jaxrepro("run", jaxrepro.script("pass"), "--jax", "all", env=env, status=3)
        assert "cannot be reached" in jaxrepro("releases", "--refresh", env=env, status=3).stderr
    assert result.stderr.count("cannot be reached") == 1
    assert (folders(cache), jaxrepro.stored()) == ([], [])


def test_a_full_disk_is_our_trouble(jaxrepro, cache):
    cache.mkdir()
    tiny = in_namespace(f"mount -t tmpfs -o size=2m none {cache}")
    result = jaxrepro("run", jaxrepro.script("pass"), "--jax", "0.4.30", prefix=tiny, status=3)
    assert "is full" in result.stderr
    assert jaxrepro.stored() == []


def test_extra_packages_are_of_the_releases_day(jaxrepro):
    script = jaxrepro.script('# /// script\n# dependencies = ["jax==0.9.0", "six"]\n# ///\n')
    (record,) = jaxrepro(
        "run", script, "--jax", "0.4.30", "--with", "attrs==25.1.0", "--json"
    ).lines
    wanted = {"jax": "0.4.30", "six": "1.16.0", "numpy": "2.0.0", "attrs": "25.1.0"}
    assert record["packages"].items() >= wanted.items()


def test_a_package_that_cannot_be_resolved_is_never_an_outcome(jaxrepro):
    result = jaxrepro(
        "run", jaxrepro.script("pass"), "--jax", "0.4.30", "--with", "six>99", status=3
    )
    assert "six" in result.stderr
    assert jaxrepro.stored() == []


def test_doctor_tries_a_real_deadlock(jaxrepro):
    findings = {
        line["check"]: line["status"] for line in jaxrepro("doctor", "--json", status=0).lines
    }
    assert findings["deadlocks"] == findings["stacks"] == "ok"


def test_an_extra_of_jax_that_a_release_cannot_give(jaxrepro):
    script = jaxrepro.script("pass")
    flags = ("--with", "jax[cuda12]", "--jax", "0.4.21,0.4.22", "--json")
    assert [r["outcome"] for r in jaxrepro("run", script, *flags, status=0).lines] == ["skip"] * 2
    result = jaxrepro("run", script, "--with", "jax[oneapi]", "--jax", "0.4.38", status=3)
    assert "no extra called oneapi" in result.stderr


def test_an_extra_that_asks_for_another_jaxlib_gets_the_releases(jaxrepro):
    """The release decides its jaxlib."""
    flags = ("--with", "jax[minimum-jaxlib]", "--jax", "0.4.35", "--json")
    (record,) = jaxrepro("run", jaxrepro.script("pass"), *flags, status=0).lines
    assert record["packages"]["jaxlib"] == "0.4.35"


def test_bytecode_can_wait_for_a_run_that_is_timed(tmp_path, monkeypatch):
    monkeypatch.setenv("JAXREPRO_CACHE", str(tmp_path / "cache"))
    write_wheel(tmp_path, "library", "1")
    spec = spec_for(None, [f"{OURS}library @ {next(tmp_path.glob('*.whl'))}"])

    def compiled(**how):
        with lease(spec, **how) as built:
            return {file.name.partition(".")[0] for file in built.prefix.rglob("*.pyc")}

    assert "library" not in compiled(timed=False)
    assert "library" in compiled()
