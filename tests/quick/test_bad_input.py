import pytest

from conftest import HERE

BAD_COMMANDS = [
    (["run", "--jax", "0.4.32"], "yanked"),
    (["run", "--jax", "0.4.99"], "Nearest: 0.4.38 and 0.5.0"),
    (["run", "--jax", "banana"], "not a jax version"),
    (["run", "--jax", ""], "not a jax version"),
    (["run", "--jax", "0.5.0..0.4.30"], "runs backwards"),
    (["run", "nothing.py"], "no script or reproducer"),
    (["run", "callback"], "callback_reenters_jax?"),
    (["run", "."], "not a regular file"),
    (["run", "ok.py", "--python", "/no/python"], "no interpreter"),
    (["run", "ok.py", "--python", "/bin/true"], "not a working Python"),
    (["run", "ok.py", *HERE, "--jax", "latest"], "exclude each other"),
    (["run", "ok.py", *HERE, "--with", "six"], "installs nothing"),
    (["run", "ok.py", "--with", "jax==0.4.30"], "--jax"),
    (["run", "ok.py", "--with", "--index-url=x"], "not a requirement"),
    (["run", "ok.py", "--repeat", "0"], "--repeat"),
    (["run", "ok.py", "--timeout", "nan"], "impossible"),
    (["run", "ok.py", "--memory", "500"], "not a size"),
    (["run", "ok.py", "--env", "A"], "NAME=VALUE"),
    (["run", "ok.py", "--config", "nope"], "Choose from: default"),
    (["run", "ok.py", "--results", "ok.py"], "Cannot keep results"),
    (["run", "ok.py", "--command", "true"], "Both"),
    (["run", "--command", "no-such-program", *HERE], "could not be started"),
    (["run", "--", "x"], "no script"),
    (["bisect"], "nothing to run"),
    (["bisect", "ok.py", "--jax", "0.4.30"], "nothing to bisect"),
    (["bisect", "ok.py", "--good", "0.4.32", "--bad", "0.5.0"], "it was yanked"),
    (["bisect", "ok.py", "--confidence", "1"], "out of range"),
    (["bisect", "ok.py", "--metric", "wall_s", "--threshold", "0.5x"], "neither a ratio"),
    (["bisect", "ok.py", "--checkout", "."], "not a git clone of jax"),
    (["bisect", "ok.py", "--builds", "."], "no wheel"),
    (["show", "nothing"], "No run"),
    (["compare", "0.4.30", "0.4.31"], "jaxrepro run --jax 0.4.30,0.4.31"),
    (["report", "--out", "ok.py"], "not a folder"),
    (["list", "--jax", "9"], "not in the release table"),
]
BAD_METADATA = [
    ("# dependencies = [\n# ///", "broken"),
    ("# [tool.uv]\n# index = [1]\n# ///", "uv's documentation"),
    ("# a = = 1\n# ///", "line 2"),
    ('# dependencies = "jax"\n# ///', "must be a list"),
    ('# dependencies = ["a b"]\n# ///', "'a b' is none"),
    ("# [tool.jaxrepro]\n# timeuot = 1\n# ///", "did you mean 'timeout'"),
    ("# [tool.jaxrepro]\n# timeout = -1\n# ///", "above 0"),
    ('# [tool.jaxrepro]\n# url = "javascript:x"\n# ///', "https link"),
    ('# [tool.jaxrepro]\n# expect = [{ outcome = "hang", jax = "x" }]\n# ///', "not a jax version"),
    ("# ///\n\n# /// script\n# ///", "second"),
]


def assert_refused(jaxrepro, args, cause):
    result = jaxrepro(*args, status=2)
    assert cause in result.stderr
    assert "Traceback" not in result.stderr
    assert (result.stdout, jaxrepro.stored()) == ("", [])


@pytest.mark.parametrize(("args", "cause"), BAD_COMMANDS, ids=[cause for _, cause in BAD_COMMANDS])
def test_wrong_usage(jaxrepro, args, cause):
    jaxrepro.script("pass", "ok.py")
    assert_refused(jaxrepro, args, cause)


@pytest.mark.parametrize(("block", "cause"), BAD_METADATA, ids=[cause for _, cause in BAD_METADATA])
def test_broken_metadata(jaxrepro, block, cause):
    assert_refused(jaxrepro, ["run", jaxrepro.script(f"# /// script\n{block}\n"), *HERE], cause)


def test_a_script_that_python_cannot_decode(jaxrepro):
    (jaxrepro.folder / "wide.py").write_text("pass", encoding="utf-16")
    assert_refused(jaxrepro, ["run", "wide.py", *HERE], "UTF-8")


def test_a_repeated_flag_is_mentioned(jaxrepro):
    result = jaxrepro("run", jaxrepro.script("1 / 0"), "--python", "/bin/true", *HERE, status=1)
    assert "--python takes one value" in result.stderr
    assert result.stdout.startswith("script ")
    assert "known bug, as" not in result.stdout


def test_a_commit_that_does_not_build_is_skipped_by_git_bisect(jaxrepro):
    jaxrepro.script("[project\n", "pyproject.toml")
    flags = (jaxrepro.script("pass"), "--with", ".", "--jax", "0.4.38")
    assert "cannot tell" in jaxrepro("check", *flags, status=125).stderr
