"""From two environments, or an edge between releases, to the package and its versions."""

import pytest

from commands import virtual_environment
from jaxrepro.run.requests.sides import names_a_release
from wheelhouse import OURS, pins_of, with_an_empty_jax, write_wheel

OLD = {"alpha": 1, "beta": 1, "gamma": 1, "helper": 1, "idle": 1}
NEW = {"alpha": 6, "beta": 2, "gamma": 2, "helper": 2, "idle": 2}
ENDS = ("--good", "old.txt", "--bad", "new.txt")


@pytest.fixture(scope="module")
def wheels(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheels")
    for name, newest in NEW.items():
        for version in range(1, newest + 1):
            needs = {("alpha", 3): [f"{OURS}absent"], ("beta", 2): [f"{OURS}helper>=2"]}
            write_wheel(folder, name, str(version), needs.get((name, version), ()))
    return folder


@pytest.fixture
def files(jaxrepro, wheels):
    for name, versions in (("old.txt", OLD), ("new.txt", NEW)):
        ours = (f"{OURS}{package}=={version}" for package, version in versions.items())
        jaxrepro.script("\n".join([*with_an_empty_jax(wheels), *ours]), name)


def culprits(answer):
    return [
        (each["package"].removeprefix(OURS), each["before"], each["after"])
        for each in answer["culprits"]
    ]


def bisect(jaxrepro, body, *flags, **options):
    script = jaxrepro.script(f"import alpha, beta, gamma\n{body}")
    return jaxrepro("bisect", script, "--json", *flags, **options).lines[0]


@pytest.mark.usefixtures("files")
def test_one_package_and_its_neighbouring_versions(jaxrepro):
    answer = bisect(jaxrepro, "assert alpha.V < 5", *ENDS, status=0)
    assert (culprits(answer), answer["requirement"]) == ([("alpha", "4", "5")], f"{OURS}alpha<5")
    assert answer["runs"] <= 14

    beside_a_gap = bisect(jaxrepro, "assert alpha.V < 3", *ENDS, status=0)
    assert culprits(beside_a_gap) == [("alpha", "2", "4")]
    assert (beside_a_gap["culprits"][0]["gap"], beside_a_gap["requirement"]) == (
        ["3"],
        f"{OURS}alpha<=2",
    )


@pytest.mark.usefixtures("files")
def test_two_that_fail_only_together_and_one_that_only_moves_along(jaxrepro):
    answer = bisect(jaxrepro, "assert beta.V < 2 or gamma.V < 2", *ENDS, status=0)
    assert culprits(answer) == [("beta", "1", "2"), ("gamma", "1", "2")]
    assert f"may have a part in it: {OURS}helper 1 to 2" in answer["notes"][0]


@pytest.mark.usefixtures("files")
def test_a_mixture_that_fails_otherwise_names_nobody(jaxrepro):
    body = "if beta.V != gamma.V: raise OSError\nassert beta.V < 2"
    answer = bisect(jaxrepro, body, *ENDS, status=1)
    assert (answer["culprits"], answer["requirement"]) == ([], None)
    assert f"tested apart: {OURS}beta 1 to 2, {OURS}gamma 1 to 2" in answer["notes"][0]


@pytest.mark.usefixtures("files")
def test_a_lucky_pass_does_not_move_the_blame(jaxrepro):
    body = """
import pathlib, sys
mark = pathlib.Path(pathlib.Path(sys.prefix).name)
is_lucky = gamma.V == 1 and not mark.exists()
mark.touch()
assert alpha.V < 5 or is_lucky
"""
    assert culprits(bisect(jaxrepro, body, *ENDS, "--in-place", status=0)) == [("alpha", "4", "5")]


@pytest.mark.usefixtures("files")
def test_outputs_numbers_and_no_difference(jaxrepro):
    printed = bisect(jaxrepro, "print('loss', 10 * gamma.V)", *ENDS, "--outputs", status=0)
    assert culprits(printed) == [("gamma", "1", "2")]
    measured = bisect(jaxrepro, "print(f'METRIC cost={gamma.V}')", *ENDS, "--metric", "cost")
    assert culprits(measured) == [("gamma", "1", "2")]
    assert bisect(jaxrepro, "assert False", *ENDS, status=0)["status"] == "always_fails"
    assert (
        bisect(jaxrepro, "assert gamma.V < 2", *ENDS, "--max-runs", 3, status=1)["culprits"] == []
    )


@pytest.mark.usefixtures("files")
def test_a_slowdown_from_an_old_file_to_the_projects_own_environment(jaxrepro, wheels):
    virtual_environment(jaxrepro.folder / ".venv", "3.12", "-r", jaxrepro.folder / "new.txt")
    jaxrepro.script(f"[tool.uv]\nno-index = true\nfind-links = ['{wheels}']", "pyproject.toml")
    script = jaxrepro.script("import time, gamma\ntime.sleep(0.05 if gamma.V < 2 else 0.9)")
    before = set(jaxrepro.folder.glob(".venv/**/*"))
    (found,) = jaxrepro("triage", script, "--good", "old.txt", "--json", status=0).lines
    assert (found["symptom"], culprits(found)) == ("slowdown", [("gamma", "1", "2")])
    assert (found["requirement"], found["tried"]) == (f"{OURS}gamma<2", {})
    assert set(jaxrepro.folder.glob(".venv/**/*")) == before


def test_python_is_a_candidate(jaxrepro):
    for folder, python in (("a", "3.11"), ("b", "3.12")):
        jaxrepro.script(python, f"{folder}/.python-version")
        jaxrepro.script("\n".join(pins_of()), f"{folder}/requirements.txt")
    script = jaxrepro.script("import imp")
    (answer,) = jaxrepro("bisect", script, "--good", "a", "--bad", "b", "--json", status=0).lines
    assert (culprits(answer), answer["requirement"]) == (
        [("python", "3.11", "3.12")],
        "python<3.12",
    )


def test_jax_is_not_blamed_for_the_numpy_of_its_day(jaxrepro):
    script = jaxrepro.script("import numpy as np\nprint(np.Inf)")
    result = jaxrepro("triage", script, "--jax", "0.4.30", "--releases", "0.4.29..0.4.30", "--json")
    (found,) = result.lines
    assert (culprits(found), found["requirement"]) == ([("numpy", "1.26.4", "2.0.0")], "numpy<2")
    assert (found["changes"][0]["blame"], found["nearest_good"]["older"]) == ("dependencies", None)
    assert "Broke in jax" not in result.stderr + (jaxrepro.folder / "triage/report.md").read_text()


def test_a_removed_api_gets_its_release_and_jaxs_own_advice(jaxrepro):
    script = jaxrepro.script("import jax\njax.tree_map(abs, [1])")
    flags = "--jax", "0.12.1", "--releases", "0.5.3,0.6.0,0.12.1", "--json"
    result = jaxrepro("triage", script, *flags, status=0)
    (found,) = result.lines
    assert "tree_map was removed in jax 0.6.0" in result.stderr
    assert "is deprecated: use jax.tree.map" in found["changes"][0]["removed"]["advice"]
    assert (found["tried"], found["not_tried"], found["runs"]) == ({}, [], 1)


def test_a_newer_library_is_offered_as_a_cure(jaxrepro, tmp_path):
    for version, source in ((1, "raise KeyError"), (2, "raise KeyError"), (3, ""), (4, "")):
        write_wheel(tmp_path / "wheels", "lib", str(version), ["jax"], source)
    jaxrepro.script(f"[tool.uv]\nfind-links = ['{tmp_path / 'wheels'}']", "pyproject.toml")
    jaxrepro.script(f"jax==0.4.38\n{OURS}lib==1", "requirements.txt")
    result = jaxrepro("triage", jaxrepro.script("import lib"), "--releases", "0.4.38", "--json")
    assert culprits(result.lines[0]) == [("lib", "2", "3")]
    assert f"it is cured by {OURS}lib 3: {OURS}lib>=3" in result.stderr


def test_a_side_that_is_named_like_a_version_is_still_a_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("v1", "0.4.38"):
        (tmp_path / name).mkdir()
    assert list(map(names_a_release, ("v1", "0.4.38", "v2"))) == [False, True, True]


@pytest.mark.usefixtures("files")
def test_a_file_is_a_side_by_itself_and_for_a_timing(jaxrepro):
    script = jaxrepro.script("import gamma\nassert gamma.V < 2")
    flags = "--bad", "new.txt", "--releases", "none", "--no-workarounds", "--json"
    assert jaxrepro("triage", script, *flags, status=0).lines[0]["symptom"] == "fail"
    (line,) = jaxrepro("compare", "old.txt", "new.txt", script, "--measure", "--json").lines
    assert (line["change"], line["after"]) == ("comes", "fail 2/2")


TIED = """
from importlib.metadata import version
if V < 3 and version("jax") >= "0.6":
    raise OSError("this jax is too new")
def build(): assert V < 3
"""


def test_a_library_is_tried_with_the_oldest_jax_that_it_accepts(jaxrepro, tmp_path):
    start = with_an_empty_jax(tmp_path)[:2]
    for version, jax in enumerate(("0.4.38", "0.4.38", "0.5.0", "0.6.2"), start=1):
        write_wheel(tmp_path, "jax", jax, [f"jaxlib=={jax}"], prefix="")
        write_wheel(tmp_path, "jaxlib", jax, prefix="")
        write_wheel(tmp_path, "layers", str(version), [f"jax>={jax}"], TIED)
        pins = f"jax=={jax}", f"jaxlib=={jax}", f"{OURS}layers=={version}"
        jaxrepro.script("\n".join([*start, *pins]), f"{version}.txt")
    script = jaxrepro.script("import layers\nlayers.build()")
    flags = "--good", "1.txt", "--bad", "4.txt", "--json"
    answer = jaxrepro("bisect", script, *flags, status=0).lines[0]
    assert (culprits(answer), answer["notes"]) == ([("layers", "2", "3")], [])
