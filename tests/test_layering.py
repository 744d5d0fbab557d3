"""Each package imports only from the layers above it in docs/architecture.md."""

import ast
import re
import sys

from conftest import ROOT

PACKAGE = ROOT / "harness/jaxrepro"
TABLE = (ROOT / "docs/architecture.md").read_text().partition("| Package |")[2].partition("\n\n")[0]
ROWS = [re.findall(r"`(\w+)", row.split("|")[1]) for row in TABLE.splitlines()[2:]]
LAYERS = {name: depth for depth, row in enumerate(ROWS) for name in row}


def imports_in(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def ours_in(pattern):
    files = list(PACKAGE.glob(pattern))
    assert files
    return {(f, name) for f in files for name in imports_in(f) if name.startswith("jaxrepro.")}


def layer_of(name):
    return LAYERS.get(name.removesuffix(".py"), -1)  # the small modules are above all


def test_no_package_imports_from_below():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} <= LAYERS.keys()
    upwards = {
        (str(file.relative_to(PACKAGE)), name)
        for file, name in ours_in("**/*.py")
        if file.name != "__main__.py"
        and layer_of(name.split(".")[1]) > layer_of(file.relative_to(PACKAGE).parts[0])
    }
    assert upwards == set()


def test_strategies_and_statistics_are_pure():
    for pattern in ("search/strategies/*.py", "stats/*.py"):
        allowed = ("jaxrepro.search.strategies.", "jaxrepro.stats.")
        assert {name for _, name in ours_in(pattern) if not name.startswith(allowed)} == set()


def test_only_executors_run_jobs():
    runners = {file.name for file, name in ours_in("**/*.py") if name.endswith(".run_job")}
    assert runners == {"pool.py", "worker.py", "close_look.py"}


def test_the_ways_in_use_no_driver_of_their_own():
    for pattern in ("cli/*.py", "api.py", "asv_plugin/*.py"):
        assert not {name for _, name in ours_in(pattern) if ".search.driver" in name}


def test_what_runs_inside_a_program_needs_only_the_standard_library():
    files = [*PACKAGE.glob("runner/child/**/*.py"), *PACKAGE.glob("guard/*.py")]
    tops = {name.partition(".")[0] for file in files for name in imports_in(file)}
    assert tops - sys.stdlib_module_names == {"_jaxrepro_hook", "pytest"}
