"""Figures for the corpus as a whole, and for the commands that only read it."""

import statistics
import sys
from collections.abc import Iterable, Iterator

from jaxrepro.envs.cache import lease
from jaxrepro.envs.releases.spec import select
from jaxrepro.envs.releases.table import load_table
from jaxrepro.envs.spec import EnvSpec
from jaxrepro.programs.targets import load_corpus
from jaxrepro.run.applicability import reason_to_skip
from jaxrepro.run.job import Job, Overrides
from jaxrepro.run.sweep.plan import plan_jobs, select_configs
from scripts.bench.common import (
    BIN,
    ROOT,
    Figure,
    jaxrepro,
    measured,
    scratch,
    timed,
)

SAMPLE_RELEASES = "0.4.30,0.4.38,0.8.2,latest"


def _build(jobs: Iterable[Job]) -> None:
    for job in jobs:
        if isinstance(job.environment, EnvSpec) and not reason_to_skip(job):
            with lease(job.environment):
                pass


def _build_for_corpus(spec: str) -> None:
    chosen = select_configs(load_corpus()).chosen
    _build(plan_jobs(chosen, select(load_table(), spec), Overrides()))


def one_release() -> Iterator[Figure]:
    _build_for_corpus("latest")
    run = jaxrepro("run", "--jax", "latest")
    yield Figure(
        f"The corpus on the latest release, {len(run.lines)} jobs",
        f"{run.seconds:.0f} s, exit {run.status}",
        "180 s",
        run.status == 0 and run.seconds < 180,
    )


def _in_fresh_clone(target: str, times: int) -> Iterator[tuple[float, int]]:
    with scratch() as folder:
        timed("git", "clone", ROOT, folder / "clone")
        for _ in range(times):
            run = timed("make", target, cwd=folder / "clone")
            print(run.stdout, file=sys.stderr)
            yield run.seconds, run.status


def run_all() -> Iterator[Figure]:
    _build_for_corpus(SAMPLE_RELEASES)
    for seconds, status in _in_fresh_clone("run-all", 1):
        met = status == 0 and seconds < 600
        yield Figure("make run-all, fresh clone", f"{seconds:.0f} s, exit {status}", "600 s", met)


def verify_twice() -> Iterator[Figure]:
    for seconds, status in _in_fresh_clone("verify", 2):
        found = f"{seconds:.0f} s, exit {status}"
        yield Figure("make verify, fresh clone", found, "exit 0", status == 0)


def start_up() -> Iterator[Figure]:
    for word, limit in (("--help", 0.3), ("list", 0.5)):
        seconds = statistics.median(measured(BIN / "jaxrepro", word)[0] for _ in range(11))
        yield Figure(f"jaxrepro {word}", f"{seconds:.2f} s", f"{limit} s", seconds < limit)
