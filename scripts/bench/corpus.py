"""Figures for the corpus as a whole, and for the commands that only read it."""

import statistics
import sys
from collections.abc import Iterable, Iterator

from jaxrepro.claims.choose import checks_for
from jaxrepro.corpus.targets import load_corpus
from jaxrepro.environments.cache import lease
from jaxrepro.environments.spec import EnvSpec
from jaxrepro.releases.spec import select
from jaxrepro.releases.table import load_table
from jaxrepro.runner.applicability import reason_to_skip
from jaxrepro.runner.job import Job, Overrides
from jaxrepro.store.files import Store
from jaxrepro.sweep.plan import plan_jobs, select_configs
from scripts.bench.common import (
    BIN,
    ROOT,
    Figure,
    first_release,
    jaxrepro,
    measured,
    scratch,
    speed_up,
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


def verify_against_release() -> Iterator[Figure]:
    """On the scripts that cff42e0 had too. Each verifies its own form of them."""
    releases = load_table().releases
    with first_release() as released, scratch() as folder:
        theirs = {line["name"] for line in timed(*released, "list", "--json", cwd=folder).lines}
        targets = [target for target in load_corpus() if target.name in theirs]
        chosen = select_configs(targets).chosen
        for target in targets:
            configs = [config for owner, config in chosen if owner is target]
            for check in checks_for(target, configs, releases) if configs else ():
                _build(Job(target, build, config) for config, build, _ in check.candidates)
        names = sorted({target.name for target, _ in chosen})
        new, old = (
            timed(*command, "verify", *names, "--results", folder / store, cwd=folder)
            for command, store in (((BIN / "jaxrepro",), "new"), (released, "old"))
        )
        runs = [len(list(Store(folder / store).records())) for store in ("new", "old")]
    print(new.stdout, old.stdout, file=sys.stderr)
    found = f"{speed_up(new.seconds, old.seconds)}, {runs[0]} runs against {runs[1]}"
    met = new.status == 0 and new.seconds <= old.seconds
    yield Figure(f"verify of {len(names)} scripts, against cff42e0", found, "no slower", met)


def start_up() -> Iterator[Figure]:
    for word, limit in (("--help", 0.3), ("list", 0.5)):
        seconds = statistics.median(measured(BIN / "jaxrepro", word)[0] for _ in range(11))
        yield Figure(f"jaxrepro {word}", f"{seconds:.2f} s", f"{limit} s", seconds < limit)
