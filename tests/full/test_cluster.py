"""A real Dask scheduler and stock workers, on loopback."""

import os
import signal
import socket
import subprocess
import time

import pytest

from conftest import BIN, HERE, KNOWS_RELEASE, ROOT, eventually, is_alive, with_metadata
from jaxrepro.programs.facts import Config
from jaxrepro.programs.targets import command_target
from jaxrepro.run.cluster.placement import Placement, choose_workers
from jaxrepro.run.cluster.worker import Survey
from jaxrepro.run.job import Job

# It says where it runs, and waits until the test lets it go.
GATED = """
    import os, pathlib, sys, time
    folder = pathlib.Path(sys.argv[1])
    (folder / f"started-{os.getpid()}").write_text(os.environ["WORKER"])
    while not (folder / "go").exists():
        time.sleep(0.05)
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


class LoopbackCluster:
    def __init__(self, folder, env):
        self.folder, self.env, self.processes = folder, env, {}
        self.address = f"tcp://127.0.0.1:{free_port()}"
        self._start("scheduler", "scheduler", "--host", self.address)

    def _start(self, name, *words):
        (home := self.folder / name).mkdir()
        self.processes[name] = subprocess.Popen(
            [BIN / "dask", *words, "--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
            cwd=home,
            env=self.env | {"WORKER": name, "JAXREPRO_MACHINE": name, "OMP_NUM_THREADS": "1"},
            stdout=subprocess.DEVNULL,
            stderr=(home / "log").open("w"),
        )
        ready = "Scheduler at" if name == "scheduler" else "Registered to"
        eventually(lambda: ready in (home / "log").read_text())

    def add_worker(self, name):
        self._start(name, "worker", self.address, "--host=127.0.0.1", "--nthreads=1", "--no-nanny")

    def close(self):
        for process in self.processes.values():
            process.kill()
            process.wait()


@pytest.fixture
def cluster(jaxrepro, tmp_path_factory):
    started = LoopbackCluster(tmp_path_factory.mktemp("cluster"), jaxrepro.env)
    try:
        for name in ("one", "two"):
            started.add_worker(name)
        yield started
    finally:
        started.close()


def without_jax(jaxrepro, body):
    return jaxrepro.script(with_metadata("jax = false", body))


def start_gated(jaxrepro, cluster, repeat):
    flags = ("--scheduler", cluster.address, "--repeat", repeat, "--json", "--in-place")
    harness = jaxrepro.start("run", without_jax(jaxrepro, GATED), *flags, "--", jaxrepro.folder)

    def running():
        found = {f.read_text(): int(f.name[8:]) for f in jaxrepro.folder.glob("started-*")}
        return found.keys() == {"one", "two"} and found

    return harness, eventually(running)


def test_run_verify_bisect_and_reduce_give_the_local_answers(jaxrepro, cluster):
    on = ("--scheduler", cluster.address, "--json")
    flags = ("callback_reenters_jax", "--config", "default", "--jax", "0.4.31,0.4.38")
    good, bad = sorted(jaxrepro("run", *flags, *on, status=0).lines, key=lambda r: r["jax"])
    assert (good["outcome"], bad["signature"]) == (
        "pass",
        "hang/deadlock | report: if step == last:",
    )
    files = {frame["file"] for stack in bad["stacks"] for frame in stack["frames"]}
    assert "repros/callbacks/callback_reenters_jax.py" in files

    jaxrepro.script("BAD = ('0.4.33', '0.4.34')", "beside.py")
    body = KNOWS_RELEASE + "assert 'OMP_NUM_THREADS' not in os.environ and os.environ['JAX_OURS']\n"
    body += "import beside; assert JAX not in beside.BAD"
    script = jaxrepro.script(
        with_metadata('expect = [{ jax = "0.4.33..0.4.34", outcome = "fail" }]', body)
    )
    jaxrepro.env["JAX_OURS"] = "1"
    assert jaxrepro("verify", script, *on, status=0).lines[0]["state"] == "holds"
    (answer,) = jaxrepro("bisect", script, "--jax", "0.4.31..0.4.35", "--no-blame", *on).lines
    assert [change["after"] for change in answer["changes"]] == ["0.4.33", "0.4.35"]

    jaxrepro.script("sent", "data/file.txt")
    command = ("--command", "cat data/file.txt && rm data/file.txt", "--jax", "0.4.38")
    assert jaxrepro("run", *command, *on, status=0).lines[0]["output"] == "sent"

    script = jaxrepro.script("first = 1\nprint(first)\nsecond = [first]\nsecond[5]")
    flags = "--jax", "0.4.38", "--results", "reducing"
    (answer,) = jaxrepro("reduce", script, *flags, *on, status=0).lines
    assert (answer["lines"], "IndexError" in answer["signature"]) == (1, True)
    assert len(list((jaxrepro.folder / "reducing/runs").iterdir())) > 1  # here, and on a worker
    assert (jaxrepro.folder / "data/file.txt").exists()
    workers = {record["machine"]["id"] for record in jaxrepro.stored()}
    assert len(workers) == 2
    assert jaxrepro.run("")["machine"]["id"] not in workers
    refused = jaxrepro("run", script, *HERE, "--scheduler", cluster.address, status=2)
    assert "Workers cannot use" in refused.stderr


def test_a_timing_has_its_host_to_itself(jaxrepro, cluster):
    script = without_jax(
        jaxrepro,
        """
        import time
        print(f"METRIC began={time.time()}"); time.sleep(0.5); print(f"METRIC ended={time.time()}")
    """,
    )
    flags = (script, "--scheduler", cluster.address, "--json", "--repeat")
    with jaxrepro.start("run", *flags, 8) as others:
        eventually(jaxrepro.stored)
        timings = jaxrepro("time", *flags, 3, status=0).lines
        others.communicate()
    assert len({record["machine"]["id"] for record in timings}) == 1
    for timing in timings:
        began, ended = timing["metrics"].values()
        spans = [record["metrics"] for record in jaxrepro.stored()]
        assert sum(span["began"] < ended and began < span["ended"] for span in spans) == 1


@pytest.mark.parametrize("how", ["kill", "terminate", "node"])
def test_a_lost_workers_job_runs_again_and_leaves_nothing(jaxrepro, cluster, how):
    harness, pids = start_gated(jaxrepro, cluster, 4)
    if how == "node":  # a batch system signals every process, here the script first
        os.kill(pids["one"], signal.SIGTERM)
        time.sleep(0.5)
    cluster.processes["one"].send_signal(signal.SIGKILL if how == "kill" else signal.SIGTERM)
    eventually(lambda: not is_alive(pids["one"]))
    (jaxrepro.folder / "go").touch()
    _, stderr = harness.communicate(timeout=120)
    assert harness.returncode == 0, stderr
    assert [record["outcome"] for record in jaxrepro.stored()] == ["pass"] * 4


@pytest.mark.parametrize("victim", ["harness", "scheduler"])
def test_jobs_end_when_nobody_waits_for_them(jaxrepro, cluster, victim):
    harness, pids = start_gated(jaxrepro, cluster, 3)
    (harness if victim == "harness" else cluster.processes["scheduler"]).kill()
    _, stderr = harness.communicate(timeout=120)
    eventually(lambda: not any(map(is_alive, pids.values())))
    assert jaxrepro.stored() == []
    if victim == "scheduler":
        assert (harness.returncode, "Traceback" in stderr) == (3, False), stderr
        assert "scheduler is gone" in stderr


@pytest.mark.parametrize(
    ("address", "status", "said"),
    [
        ("127.0.0.1:{}", 3, "No Dask scheduler answers"),
        ("tls://127.0.0.1:{}", 3, "TLS"),
        ("what {}", 2, "not a scheduler's address"),
    ],
)
def test_a_scheduler_that_is_not_there(jaxrepro, address, status, said):
    result = jaxrepro(
        "run", "pad_corners", "--scheduler", address.format(free_port()), status=status
    )
    assert said in result.stderr
    assert "Traceback" not in result.stderr


def test_make_cluster_serves_and_stops_quietly_on_ctrl_c(jaxrepro):
    words = (ROOT / "scripts/cluster.py", "--port", 0, "--workers", 1)
    with jaxrepro.start(*words, program="python", start_new_session=True) as served:
        try:
            address = served.stdout.readline().split()[-1]
            assert address.startswith("tcp://127.0.0.1:")
            jaxrepro("run", without_jax(jaxrepro, ""), "--scheduler", address, status=0)
        finally:
            os.killpg(served.pid, signal.SIGINT)
        assert "Traceback" not in served.communicate(timeout=60)[1]
    assert served.returncode == 0


def test_jobs_go_to_their_environment_and_gpu_jobs_to_a_gpu():
    job, on_gpu = (Job(command_target("x"), None, Config(needs=needs)) for needs in ((), ("gpu",)))
    workers = {
        "bare": Survey("", "m1", False, set()),
        "built": Survey("", "m2", False, {job.environment.name}),
        "gpu": Survey("", "m3", True, set()),
    }
    assert choose_workers(job, workers) == Placement(["built"])
    assert choose_workers(on_gpu, workers) == Placement(["gpu"], strict=True)
