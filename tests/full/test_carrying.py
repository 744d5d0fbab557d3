"""What a user's program takes along to other releases, from its environment or its project."""

from commands import virtual_environment
from conftest import KNOWS_RELEASE
from wheelhouse import OURS, pins_of, write_wheel

PROJECT = """
    [project]
    name = "mine"
    version = "1.0"
    dependencies = ["jax==0.4.38", "jaxrepro-test-lib==2", "sibling"]
    [dependency-groups]
    plots = [{include-group = "colours"}]
    colours = ["jaxrepro-test-colours==1"]
    docs = ["jaxrepro-test-absent"]
    [tool.uv]
    find-links = ["wheels"]
    sources.sibling = {path = "sibling"}
    [build-system]
    requires = ["setuptools"]
"""
TRAIN = f"""{KNOWS_RELEASE}
import jaxrepro_test_colours, lib, sibling
assert importlib.metadata.version("mine") == "1.0"
"""


def files_in(folder):
    ours = folder / "results", folder / "triage"
    return {path for path in folder.rglob("*") if not any(map(path.is_relative_to, ours))}


def test_a_project_brings_its_dependencies_and_keeps_their_versions_where_it_can(jaxrepro):
    wheels = jaxrepro.folder / "wheels"
    for name, version, needs in (
        ("lib", 1, []),
        ("lib", 2, ["jax>=0.4.38"]),
        ("lib", 3, ["jax>=0.4.38"]),
    ):
        write_wheel(wheels, name, str(version), needs)
    for version in "12":
        write_wheel(wheels, "colours", version)
    jaxrepro.script(PROJECT, "pyproject.toml")
    jaxrepro.script(
        "from setuptools import setup; setup(name='sibling', py_modules=['sibling'])",
        "sibling/setup.py",
    )
    jaxrepro.script("", "sibling/sibling.py")
    jaxrepro.script("", "src/mine/__init__.py")
    jaxrepro.script(TRAIN, "src/mine/train.py")
    before = files_in(jaxrepro.folder)
    result = jaxrepro("run", "-m", "mine.train", "--jax", "0.4.35,0.4.38", "--json", status=0)
    carried = {
        r["jax"]: (r["packages"][f"{OURS}lib"], r["packages"][f"{OURS}colours"])
        for r in result.lines
    }
    assert carried == {"0.4.35": ("1", "1"), "0.4.38": ("2", "1")}
    assert f"Carried from the project: {OURS}colours 1, {OURS}lib 2, your " in result.stderr
    assert f"On jax 0.4.35, these had to move: {OURS}lib 2 to 1." in result.stderr
    assert files_in(jaxrepro.folder) == before
    jaxrepro.script(PROJECT.replace("lib==2", "lib>=2"), "pyproject.toml")
    bounded = jaxrepro("run", "-m", "mine.train", "--jax", "0.4.35", status=0)
    assert f"these had to move: {OURS}lib>=2 to 1." in bounded.stderr
    assert jaxrepro("check", "-m", "mine.train", "--json", status=0).lines[0]["jax"] == "0.4.38"


def test_triage_starts_in_the_active_environment_and_carries_what_it_saw(
    jaxrepro, tmp_path_factory
):
    """The user's plugin fails on 0.4.36 in a way of its own, so that release gets another."""
    outside = tmp_path_factory.mktemp("outside")
    write_wheel(outside, "plugin", "1", source=f"{KNOWS_RELEASE}if JAX == '0.4.36': raise KeyError")
    write_wheel(outside, "plugin", "2")
    write_wheel(outside, "unused", "1")
    virtual_environment(
        outside / "env", "3.12", "-f", outside, *pins_of(), f"{OURS}plugin==1", f"{OURS}unused"
    )
    jaxrepro.script(
        "from setuptools import setup; setup(name='mine', packages=['pkg'])", "setup.py"
    )
    jaxrepro.script(
        f"{KNOWS_RELEASE}__import__('plug' + 'in')\nassert JAX < '0.4.37'", "pkg/train.py"
    )
    before = files_in(jaxrepro.folder), files_in(outside)
    active = {
        "PATH": f"{outside / 'env/bin'}:{jaxrepro.env['PATH']}",
        "UV_FIND_LINKS": str(outside),
    }
    flags = "--with", ".", "--releases", "0.4.36..0.4.38", "--no-workarounds", "--json"
    result = jaxrepro("triage", "-m", "pkg.train", *flags, env=active, status=0)
    (found,) = result.lines
    assert (found["run"]["jax"], found["run"]["packages"][f"{OURS}unused"]) == ("0.4.38", "1")
    assert found["line"] == {"file": "pkg/train.py", "line": 3}
    assert [(c["before"], c["after"], c["gap"]) for c in found["changes"]] == [
        ("0.4.36", "0.4.37", [])
    ]
    assert f"Carried from your environment: {OURS}plugin 1." in result.stderr
    assert "On jax 0.4.36, these had to move: " in result.stderr
    assert (files_in(jaxrepro.folder), files_in(outside)) == before


def test_only_well_known_imports_are_guessed_at(jaxrepro):
    source = "try:\n    import pandas\nexcept ImportError:\n    pass\nimport tqdm\nimport idna"
    result = jaxrepro("run", jaxrepro.script(source), "--jax", "0.4.38", status=1)
    assert "Carried from its imports: tqdm." in result.stderr
    assert "No module named 'idna'" in result.stdout
    assert "--with" in result.stdout


def test_a_broken_file_that_nobody_named_does_not_stop_a_run(jaxrepro):
    jaxrepro.script("[project", "pyproject.toml")
    jaxrepro.script("[[package", "uv.lock")
    result = jaxrepro("run", jaxrepro.script("import tqdm"), "--jax", "0.4.38", status=0)
    assert "cannot be read" in result.stderr
    assert "lock file is not used" in result.stderr
