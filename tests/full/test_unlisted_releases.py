"""Releases that the index has and the table lacks: naming one, and being told of one."""

import contextlib
import json
import os
import signal
import socket
import threading
import time
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from packaging.version import Version

from conftest import KNOWS_RELEASE, eventually, is_alive
from jaxrepro import api
from jaxrepro.envs.releases import table as tables
from jaxrepro.envs.releases.spec import find_release, select
from jaxrepro.envs.releases.table import ReleaseTable, load_table, save_table
from jaxrepro.system.errors import UsageError

WHOLE = load_table()
LATEST = WHOLE.releases[-1].version
NOTICE = f"jax 99.0 is out, but `latest` and `all` end at {LATEST}."
# The real command, reading the table that is named first.
WITH_TABLE = """
import pathlib, sys
from jaxrepro.cli.main import main
from jaxrepro.envs.releases import table
table.SHIPPED = pathlib.Path(sys.argv.pop(1))
main()
"""


@pytest.fixture
def old_table(tmp_path):
    """A table that ends at 0.8.0. No test may change it."""
    kept = [each for each in WHOLE.releases if Version(each.version) <= Version("0.8.0")]
    save_table(ReleaseTable(kept, WHOLE.unavailable), path := tmp_path / "table.json")
    before = path.read_bytes()
    yield path
    assert path.read_bytes() == before


@pytest.fixture
def with_old_table(jaxrepro, old_table):
    return lambda *args, **options: jaxrepro(
        "-c", WITH_TABLE, old_table, *args, program="python", **options
    )


@contextlib.contextmanager
def index(*versions, yanked=()):
    """Yields its address, and the requests that it has had."""
    asked = []
    files = [
        {
            "filename": f"jax-{version}-py3-none-any.whl",
            "upload-time": "2030-01-01T00:00:00Z",
            "yanked": version in yanked,
        }
        for version in versions
    ]

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"files": files}).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", asked
        finally:
            server.shutdown()


@contextlib.contextmanager
def dead_index(*, accepts):
    """It refuses connections, or accepts them and never answers."""
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        if accepts:
            listener.listen()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"


def using(jaxrepro, url):
    return {"UV_DEFAULT_INDEX": url, "JAXREPRO_CACHE": str(jaxrepro.folder / "cache")}


def test_a_named_release_gets_the_pins_of_its_day_and_all_stays_the_tables(
    old_table, tmp_path, monkeypatch
):
    monkeypatch.setattr(tables, "SHIPPED", old_table)
    monkeypatch.setenv("JAXREPRO_CACHE", str(tmp_path / "cache"))

    def versions(spec):
        return [release.version for release in select(load_table(), spec)]

    assert versions("0.7.2..0.8.2") == ["0.7.2", "0.8.0", "0.8.1", "0.8.2"]
    assert versions("latest") == versions("all")[-1:] == versions("0.8.0..") == ["0.8.0"]
    with pytest.raises(UsageError, match="begins after the table's latest"):
        versions("0.8.2..")
    with dead_index(accepts=False) as url:
        monkeypatch.setenv("UV_DEFAULT_INDEX", url)
        remembered = find_release(load_table(), "0.8.2")
    assert remembered == replace(find_release(WHOLE, "0.8.2"), xla=None)


def test_it_runs_when_a_flag_or_a_notebook_names_it(jaxrepro, with_old_table):
    script = jaxrepro.script(KNOWS_RELEASE + "assert JAX == '0.8.2'")
    cells = ["!pip install jax==0.8.2", (jaxrepro.folder / script).read_text()]
    code = [{"cell_type": "code", "source": cell, "metadata": {}} for cell in cells]
    notebook = {"nbformat": 4, "metadata": {}, "cells": code}
    for args in (
        (script, "--jax", "0.8.2"),
        (script, "--jax", "0.8.2", "--jaxlib", "0.8.2"),
        (jaxrepro.script(json.dumps(notebook), "study.ipynb"),),
    ):
        result = with_old_table("run", *args, "--json", status=0)
        assert [(run["jax"], run["outcome"]) for run in result.lines] == [("0.8.2", "pass")]


def test_it_is_where_a_project_that_pins_it_starts(jaxrepro, with_old_table):
    jaxrepro.script("[project]\nname = 'mine'\ndependencies = ['jax==0.8.2']", "pyproject.toml")
    with_old_table("check", jaxrepro.script(KNOWS_RELEASE + "assert JAX == '0.8.2'"), status=0)


def test_watch_compares_it_with_the_release_before_it(jaxrepro, with_old_table):
    script = jaxrepro.script(KNOWS_RELEASE + "assert JAX != '0.8.2'")
    result = with_old_table("watch", script, "--jax", "0.8.2", "--no-refresh", "--json", status=1)
    assert [(c["old"], c["new"], c["change"]) for c in result.lines] == [
        ("0.8.1", "0.8.2", "comes")
    ]


@pytest.mark.parametrize(
    ("version", "cause"),
    [("98.0", "jax 98.0 is not in the release table."), ("99.0", "it was yanked")],
)
def test_a_release_that_the_index_cannot_give_is_refused(jaxrepro, version, cause):
    with index("99.0", yanked=["99.0"]) as (url, _):
        result = jaxrepro("list", "--jax", version, env=using(jaxrepro, url), status=2)
    assert cause in result.stderr and f"Nearest: {LATEST}." in result.stderr


@pytest.mark.parametrize("accepts", [False, True])
def test_with_no_index_an_unknown_release_is_refused_soon(jaxrepro, accepts):
    with dead_index(accepts=accepts) as url:
        began = time.monotonic()
        result = jaxrepro("list", "--jax", "98.0", env=using(jaxrepro, url), status=2)
    assert time.monotonic() - began < 20
    assert "not in the release table" in result.stderr and "cannot be reached" in result.stderr


def test_one_line_says_that_latest_is_out_of_date_and_the_index_is_asked_daily(jaxrepro):
    with index(LATEST, "99.0", "99.1rc1", "99.2", yanked=["99.2"]) as (url, asked):

        def said(spec):
            return jaxrepro("list", "--jax", spec, env=using(jaxrepro, url), status=0).stderr

        assert (said(LATEST), asked) == ("", [])
        assert eventually(lambda: said("latest")).startswith(NOTICE)
        asked.clear()
        assert (len(said("latest").splitlines()), said(LATEST), asked) == (1, "", [])

        (answer,) = (jaxrepro.folder / "cache").glob("newest_jax_*")
        os.utime(answer, (time.time() - 25 * 3600,) * 2)
        eventually(lambda: said("latest").startswith(NOTICE) and asked)

        answer.write_bytes(b"\xff damaged")
        assert said("latest") == ""


def test_nothing_is_said_while_latest_is_the_newest(jaxrepro):
    with index("0.8.2", LATEST) as (url, _):

        def said():
            return jaxrepro("list", "--jax", "latest", env=using(jaxrepro, url), status=0).stderr

        eventually(lambda: said() or any((jaxrepro.folder / "cache").glob("newest_jax_*")))
        assert said() == ""


def test_the_api_neither_asks_nor_prints(tmp_path, monkeypatch, capfd):
    monkeypatch.setenv("JAXREPRO_CACHE", str(tmp_path))
    with index("99.0") as (url, asked):
        monkeypatch.setenv("UV_DEFAULT_INDEX", url)
        (record,) = api.run("cpu_on_cuda_build", jax="latest", config="gpu", results=tmp_path)
    assert (record["jax"], asked, capfd.readouterr().err) == (LATEST, [], "")


# Stands for a long command: it waits for a signal after it has used `latest`.
WAITS = """
import signal
from jaxrepro.envs.releases.newest import mentioning_a_newer_release
from jaxrepro.envs.releases.spec import select
from jaxrepro.envs.releases.table import load_table
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
with mentioning_a_newer_release(print):
    select(load_table(), "latest,all")
    print("started", flush=True)
    signal.sigwait([signal.SIGUSR1])
"""


@pytest.mark.parametrize("ending", [signal.SIGUSR1, signal.SIGKILL])
def test_an_index_that_never_answers_holds_nothing_up_and_leaves_nothing_behind(jaxrepro, ending):
    with (
        dead_index(accepts=True) as url,
        jaxrepro.start("-c", WAITS, program="python", env=using(jaxrepro, url)) as command,
    ):
        assert command.stdout.readline() == "started\n"
        (check,) = Path(f"/proc/{command.pid}/task/{command.pid}/children").read_text().split()
        command.send_signal(ending)
        assert command.communicate(timeout=15) == ("", "")
        eventually(lambda: not is_alive(check), patience_s=15)
