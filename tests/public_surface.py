"""List what programs may rely on, one fact a line. Run by a release's own Python, it writes
that release's file in released/: python tests/public_surface.py > tests/released/COMMIT.txt
"""

import inspect
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import click

SCRIPT = """
# /// script
# [tool.jaxrepro]
# expect = [{ jax = "0.4.33", outcome = "crash" }]
# ///
"It aborts on one release."
import importlib.metadata, os
is_bad = importlib.metadata.version("jax") == "0.4.33"
print(f"METRIC work_s={9 if importlib.metadata.version('jax') == '0.4.34' else 1}")
if is_bad and not os.getenv("OMP_NUM_THREADS"): os.abort()
"""
HAZARD = "import jax, os\njax.devices()\nif not os.fork(): os._exit(0)"
OLDER = "import jax; assert jax.__version__ == '0.4.30'"
COMMANDS = (
    "run s.py --jax 0.4.31,0.4.33",
    "time s.py --jax 0.4.31,0.4.34",
    "bisect s.py --jax 0.4.31..0.4.34",
    "bisect older.py --jax 0.4.30..0.4.31 --checkout clone",
    "check s.py --jax 0.4.33",
    "triage s.py --jax 0.4.33 --releases 0.4.31,0.4.33 --timeout 60",
    "guard hazard.py --jax 0.4.38",
    "verify s.py",
    "new s.py --name made --out corpus --jax 0.4.31..0.4.33",
    "watch s.py --jax 0.4.33 --no-refresh",
    "compare 0.4.31 0.4.34",
    "merge store",
    "show s.py --jax 0.4.33",
    "report",
    "list",
    "list --jax 0.4.38",
    "releases",
    "envs",
    "doctor",
)
# Their keys are data, or depend on the machine.
FREE_FORM = {
    "packages",
    "metrics",
    "env",
    "options",
    "tried",
    "known_fixes",
    "fails",
    "pins",
    "native",
}


def flags():
    from jaxrepro.cli.main import COMMANDS, jaxrepro

    for name in COMMANDS:
        for parameter in jaxrepro.get_command(click.Context(jaxrepro), name).params:
            takes = "switch" if getattr(parameter, "is_flag", False) else "value"
            for flag in (*parameter.opts, *parameter.secondary_opts):
                yield f"flag {name} {flag if flag[0] == '-' else 'ARGUMENT'} {takes}"


def python_names():
    from jaxrepro import api, guard

    for module in (api, guard):
        for name in module.__all__:
            yield f"python {module.__name__}.{name}"
            if inspect.isfunction(value := getattr(module, name)):
                for each in inspect.signature(value).parameters.values():
                    default = "" if each.default is each.empty else f"={each.default!r}"
                    yield f"python {module.__name__}.{name} {each.name}{default} {each.kind.name}"


def names_in_the_corpus():
    from jaxrepro.track.asv_plugin.series import all_tracked

    for name, series in all_tracked().items():
        yield f"benchmark {name}"
        yield f"script {series.row.repro} {series.row.config_name}"


def keys_in(value, path):
    if isinstance(value, list):
        for item in value:
            yield from keys_in(item, f"{path}[]")
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from () if key in FREE_FORM else keys_in(item, f"{path}.{key}")
    if value is not None:
        kind = "number" if type(value) in (int, float) else type(value).__name__
        yield f"json {path} {kind}"


def make_clone(folder):
    """Write a history of a tiny `jax`, whose second commit changes the version."""
    (folder / "jax").mkdir(parents=True)
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    subprocess.run([*git, "init", "-q"], check=True)
    for version in ("0.4.30", "0.4.31"):
        (folder / "jax/__init__.py").write_text(f"__version__ = {version!r}")
        for words in (["add", "."], ["commit", "-qm", version], ["tag", f"jax-v{version}"]):
            subprocess.run([*git, *words], check=True)


def json_keys():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "s.py").write_text(SCRIPT.lstrip())
        Path(folder, "hazard.py").write_text(HAZARD)
        Path(folder, "older.py").write_text(OLDER)
        make_clone(Path(folder, "clone"))
        for command in COMMANDS:
            done = subprocess.run(
                [Path(sys.executable).with_name("jaxrepro"), *command.split(), "--json"],
                cwd=folder,
                env=os.environ | {"JAXREPRO_RESULTS": f"{folder}/store"},
                capture_output=True,
            )
            if command != "doctor":
                yield f"status {command} {done.returncode}"
            for line in done.stdout.splitlines():
                yield from keys_in(json.loads(line), command.split()[0])


def surface():
    return {*flags(), *python_names(), *names_in_the_corpus(), *json_keys()}


if __name__ == "__main__":
    print("\n".join(sorted(surface())))
