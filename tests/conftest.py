import contextlib
import json
import os
import signal
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest
from hypothesis import settings

from jaxrepro.run.variables import tuning_in_shell

ROOT = Path(__file__).resolve().parent.parent
HISTORY = ROOT / "results/history"
BIN = Path(sys.executable).parent
# Scripts that need no jax run in this interpreter, and so install nothing.
HERE = ("--python", sys.executable)

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=100, database=None
)
settings.load_profile("seeded")

# Tests wait for the timings of their own worker only, or each would idle while the other times.
os.environ["JAXREPRO_TIMING_GROUP"] = os.environ.get("PYTEST_XDIST_WORKER", "")

# A shell starts background jobs with Ctrl-C ignored, which our commands would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)  # and nohup does that to this one


class Result(subprocess.CompletedProcess):
    @property
    def lines(self):
        return [json.loads(line) for line in self.stdout.splitlines()]


class Workspace:
    """A folder to stand in, with its own store, and the real command."""

    def __init__(self, folder):
        self.folder = folder
        self.results = folder / "results"
        self.env = {
            name: value for name, value in os.environ.items() if name not in tuning_in_shell()
        }
        self.env["JAXREPRO_RESULTS"] = str(self.results)
        self.started = []

    def script(self, source, name="script.py"):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = textwrap.dedent(source).lstrip("\n")
        if not (path.is_file() and path.read_text() == text):  # saving it again ends all reuse
            path.write_text(text)
        return name

    def start(self, *args, program="jaxrepro", env=None, prefix=(), **options):
        process = subprocess.Popen(
            [*prefix, BIN / program, *map(str, args)],
            cwd=self.folder,
            env=self.env | (env or {}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            **options,
        )
        self.started.append(process)
        return process

    def __call__(self, *args, status=None, **options):
        with self.start(*args, **options) as process:
            try:
                result = Result(args, 0, *process.communicate(timeout=600))
            finally:
                process.kill()
        result.returncode = process.returncode
        if status is not None:
            assert result.returncode == status, result.stdout + result.stderr
        return result

    def run(self, source, *flags, **options):
        """The record of one run of a script with no jax."""
        result = self("run", self.script(source), *HERE, "--json", *flags, **options)
        assert len(result.lines) == 1, result.stderr
        return result.lines[0]

    def written_by_a_live_run(self, name):
        """The text of a file among its private ones. See the fixture `watched`."""
        for parent, _, names in os.walk(self.env["TMPDIR"]):
            with contextlib.suppress(FileNotFoundError):
                if name in names:
                    return Path(parent, name).read_text()
        return None

    def stored(self):
        files = sorted(self.results.glob("runs/*/*.jsonl"))
        return [json.loads(line) for file in files for line in file.read_text().splitlines()]

    def store(self, records):
        file = self.results / "runs/any/records.jsonl"
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("a") as out:
            out.writelines(json.dumps(record) + "\n" for record in records)


@pytest.fixture
def jaxrepro(tmp_path):
    yield (workspace := Workspace(tmp_path))
    # A command that a failed test left running would keep the other tests' timings waiting.
    for process in workspace.started:
        process.kill()


@pytest.fixture
def watched(jaxrepro, tmp_path_factory):
    """The same, for a test that looks at the files of a run while it runs."""
    jaxrepro.env["TMPDIR"] = str(tmp_path_factory.mktemp("tmp"))
    return jaxrepro


@pytest.fixture
def machine(request):
    from machines import machine_without  # it builds on Workspace

    with machine_without(request.param) as made:
        yield made


def eventually(condition, patience_s=180):
    """Patient, since a run waits for the other tests' timings, and those for their runs."""
    deadline = time.monotonic() + patience_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def functions_in(record):
    return {frame["function"] for stack in record["stacks"] for frame in stack["frames"]}


def in_namespace(setup):
    """A command prefix that first runs `setup` as root of a private mount namespace."""
    unshare = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else [])]
    if subprocess.run([*unshare, "sh", "-c", setup], capture_output=True).returncode:
        pytest.skip("this machine allows no private mount namespace")
    return [*unshare, "sh", "-c", f'{setup} && exec "$@"', "sh"]


def with_metadata(toml, body):
    lines = ["/// script", "[tool.jaxrepro]", *textwrap.dedent(toml).strip().split("\n"), "///"]
    return "".join(f"# {line}\n" for line in lines) + textwrap.dedent(body)


# For a script that behaves by release, without the cost of importing jax.
KNOWS_RELEASE = "import importlib.metadata, os, sys; JAX = importlib.metadata.version('jax')\n"
