"""What the command line says of itself, and how it shows progress and a finding."""

import os
import pty
import re
import subprocess

import click
import pytest

from conftest import BIN, HERE
from jaxrepro.cli.main import COMMANDS
from jaxrepro.cli.main import jaxrepro as group


def options_of(name):
    parameters = group.get_command(click.Context(group), name).params
    return [each for each in parameters if isinstance(each, click.Option) and not each.hidden]


@pytest.mark.parametrize("name", COMMANDS)
def test_every_option_has_a_sentence(name):
    sentence = re.compile(r"[A-Z].* .*\.(  \[default: .*\])?")
    assert [each.opts for each in options_of(name) if not sentence.fullmatch(each.help or "")] == []


@pytest.mark.parametrize("name", ["verify", "new"])
def test_no_option_is_offered_only_to_be_refused(name):
    assert not {"--command", "-m"} & {flag for each in options_of(name) for flag in each.opts}


def test_help_groups_the_commands_with_triage_first(jaxrepro):
    listed = jaxrepro("--help", status=0).stdout.partition("--help")[2]
    assert re.findall(r"^  (\w+)  ", listed, re.M) == COMMANDS
    assert COMMANDS[0] == "triage"
    assert len(re.findall(r"^\w.*:$", listed, re.M)) > 3


def test_compare_takes_a_range_and_a_file(jaxrepro):
    del jaxrepro.env["JAXREPRO_RESULTS"]
    jaxrepro.env["XDG_DATA_HOME"] = str(jaxrepro.folder)
    by_range = jaxrepro("compare", "0.4.31..0.4.33", status=0).stdout
    assert "from 0.4.31 to 0.4.33" in by_range
    by_file = jaxrepro("compare", jaxrepro.script("jax==0.4.31", "old.txt"), "0.4.33", status=0)
    assert (by_file.stdout, "old.txt has jax 0.4.31" in by_file.stderr) == (by_range, True)


CRASHES = "import os\nif 'NOTHING' not in os.environ: os.abort()"


def test_the_finding_ends_the_terminal_and_opens_the_report(jaxrepro):
    flags = *HERE, "--env", "XLA_FLAGS=--xla_cpu_enable_fast_math=false"
    said = jaxrepro("triage", jaxrepro.script(CRASHES), *flags, status=0).stdout.splitlines()
    assert [line for line in said if re.fullmatch(r"[A-Z][a-z ]+", line)] == [
        *("What happens", "Where", "What to do")
    ]
    assert len(said) < 12 and said[-1] == "The report: triage/report.md"
    report = (jaxrepro.folder / "triage/report.md").read_text()
    assert report.startswith("## `script.py`: crash (SIGABRT) in 5 of 5 runs")
    marks = "What happens", "NOTHING' not in os.environ: os.abort()\n```\n\n<", "### System info"
    assert sorted(marks, key=report.index) == list(marks)
    assert min(report.index("XLA_FLAGS="), report.index("| no cure |")) > report.index(marks[-1])


def test_progress_on_a_terminal_is_one_line(jaxrepro):
    ours, theirs = pty.openpty()
    words = BIN / "jaxrepro", "run", jaxrepro.script("pass"), *HERE, "--repeat", "6", "--jobs", "1"
    env = jaxrepro.env | {"TERM": "xterm"}
    subprocess.run(words, cwd=jaxrepro.folder, env=env, stdout=subprocess.DEVNULL, stderr=theirs)
    os.close(theirs)
    shown = os.read(ours, 100_000).decode()
    os.close(ours)
    assert "[1/6]" in shown and "[6/6]" in shown
    assert shown[shown.index("[1/6]") : shown.index("[6/6]")].count("\n") == 0
