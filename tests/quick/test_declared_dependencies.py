"""Scripts declare what they import, and what declaring a package does to stored runs."""

import sys
from dataclasses import replace

import pytest

from conftest import HISTORY, with_metadata
from jaxrepro.envs.projects.uses import likely_package
from jaxrepro.envs.releases.spec import find_release
from jaxrepro.envs.releases.table import load_table
from jaxrepro.programs.imports import neighbours, top_level_imports
from jaxrepro.programs.requirements import IN_EVERY_RELEASE, name_of
from jaxrepro.programs.targets import find_target, load_corpus, load_timings
from jaxrepro.run.job import Job, Overrides, recipe
from jaxrepro.run.requests.starting_point import carrying
from jaxrepro.run.store.files import Store
from jaxrepro.track.history.matrix import Matrix

WITHOUT_SCIPY = "0.12.2"


@pytest.mark.parametrize("target", [*load_corpus(), *load_timings()], ids=lambda each: each.name)
def test_a_script_declares_each_package_that_it_imports(target):
    beside = neighbours(target.path, target.source)
    modules = set().union(*map(top_level_imports, [target.source, *beside.values()]))
    modules -= {*sys.stdlib_module_names, *(name.removesuffix(".py") for name in beside)}
    of_libraries = (each for c in target.facts.configs if c.through for each in c.packages)
    declared = set(map(name_of, [*target.facts.dependencies, *of_libraries]))
    assert set(map(likely_package, modules)) <= declared


def test_what_is_taken_to_be_in_every_release_is():
    for release in load_table().releases:
        assert set(IN_EVERY_RELEASE) <= release.pins.keys(), release.version


@pytest.mark.parametrize(
    ("declared", "is_current"),
    [
        (["jax", "numpy"], True),
        (["jax", "scipy", "numpy", "ML_dtypes"], True),
        (["jax", "numpy", "scipy<2"], True),
        (["jax", "numpy", "scipy>=2"], False),
        (["jax", "numpy", "optax"], False),
        (["jax", "numpy", "scipy", "optax"], False),
        (["jax", "numpy", "scipy[test]"], False),
        (["jax"], False),
    ],
)
def test_a_run_stays_current_if_it_had_what_was_declared_since(declared, is_current):
    def declaring(dependencies):
        facts = replace(target.facts, dependencies=tuple(dependencies))
        return replace(target, facts=facts)

    target = find_target("pad_corners")
    config = target.facts.configs[0]
    record = next(r for r in Store(HISTORY).records([target.name]) if r["jax"] == "0.4.38")
    record |= {"config": config.name, "recipe": recipe(declaring(["jax", "numpy"]), config)}
    matrix = Matrix([declaring(declared)]).extend([record])
    assert [list(row.cells) for row in matrix.rows][:1] == [["0.4.38"] if is_current else []]
    assert matrix.outdated == (not is_current)


HEADER = '# /// script\n# dependencies = ["jax"]\n# ///\n'
IMPORTS_SCIPY = {
    "plain.py": "import scipy.linalg",
    "header.py": HEADER + "import scipy.linalg",
    "neighbour.py": "import helper",
    "report.md": "```python\nimport scipy.linalg\n```",
    "reduced.py": with_metadata("reduced = 'from train.py'", "import scipy.linalg"),
}


@pytest.mark.parametrize("name", IMPORTS_SCIPY)
def test_a_users_program_gets_scipy_and_no_new_environment_where_jax_brings_it(
    jaxrepro, name, monkeypatch
):
    monkeypatch.chdir(jaxrepro.folder)
    jaxrepro.script("import scipy", "helper.py")
    jaxrepro.script("jax==0.4.38\nscipy==1.13.1\nnumpy==2.0.0", "requirements.txt")
    target, said = find_target(jaxrepro.script(IMPORTS_SCIPY[name], name)), []
    overrides = carrying(target, Overrides(), said.append)
    old, new = (find_release(load_table(), version) for version in ("0.8.2", WITHOUT_SCIPY))
    assert Job(target, old, overrides=overrides).environment == Job(target, old).environment
    assert "scipy" in Job(target, new, overrides=overrides).environment.requirements
    assert said == []


def test_scipy_is_installed_only_for_a_program_that_imports_it(jaxrepro):
    scripts = [
        jaxrepro.script(f"import {names}", f"{name}.py")
        for name, names in {"a": "numpy", "b": "scipy", "c": "scipy, tqdm"}.items()
    ]
    result = jaxrepro("run", *scripts, "--jax", WITHOUT_SCIPY, "--json", status=0)
    found = {run["repro"]: "scipy" in run["packages"] for run in result.lines}
    assert found == {"a.py": False, "b.py": True, "c.py": True}
