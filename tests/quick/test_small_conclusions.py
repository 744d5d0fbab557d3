"""Small things that a report concludes from a program's text or a run's record."""

import json

import pytest

from conftest import HERE
from jaxrepro.diagnose.cures.oracle import Cure
from jaxrepro.diagnose.cures.workarounds import Workaround
from jaxrepro.programs.endings import Outcome
from jaxrepro.programs.logical_lines import code_alone
from jaxrepro.programs.notebook import read_notebook
from jaxrepro.reduce.rewriting.cells import _plain
from jaxrepro.run.sweep.requirement import support_lines
from jaxrepro.search.oracles.failure import ThisFailure


def test_a_comment_or_a_sentence_names_no_operation():
    source = '"""It can sort."""\n# this takes a while\nprint("a scan of it")\nx.astype("int8")'
    assert code_alone(source).split() == ["print", "x", "astype", "int8"]


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("%%time\ny = 2", 2),
        ("# slow\n%%capture out\ny = 2", 2),
        ("%%timeit -n 3 x = 4\ny = x + 1", 5),
    ],
)
def test_a_timed_cell_keeps_its_body_and_its_setup(tmp_path, cell, value):
    cells = [{"cell_type": "code", "source": cell, "metadata": {}, "outputs": [], "id": "a"}]
    notebook = {"nbformat": 4, "nbformat_minor": 5, "metadata": {}, "cells": cells}
    (path := tmp_path / "a.ipynb").write_text(json.dumps(notebook))
    exec(_plain(read_notebook(path).cells[0]), variables := {})
    assert variables["y"] == value


@pytest.mark.parametrize(
    ("command", "claim"),
    [("python -m pytest -x", "Supported"), ("python train.py --ckpt latest", "It exits 0")],
)
def test_only_a_test_suite_supports_a_release(jaxrepro, command, claim):
    (record,) = jaxrepro("run", "--command", "true", *HERE, "--json").lines
    runs = [record | {"target": command, "jax": jax} for jax in ("0.4.30", "0.4.31")]
    runs = [each | {"outcome": Outcome.PASS} for each in runs]
    assert support_lines(runs, ["0.4.30", "0.4.31"])[-1].startswith(claim)


def test_a_flag_that_the_release_rejects_did_not_take(jaxrepro):
    flag = "--xla_cpu_no_such_flag=true"
    script = jaxrepro.script("import jax; jax.numpy.ones(1)")
    flags = "--jax", "0.4.38", "--env", f"XLA_FLAGS={flag}", "--json"
    (record,) = jaxrepro("run", script, *flags).lines
    oracle = Cure(ThisFailure(), [Workaround("new", "", xla_flag=flag)])
    assert "xla_cpu_no_such_flag" in oracle.why_it_did_not_take(0, record)
