"""Libraries' own tests: what `compare` and `watch` find in them, and how soon."""

import shlex
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from jaxrepro.envs.cache import lease
from jaxrepro.envs.environment import Environment
from jaxrepro.envs.libraries.library import known_libraries
from jaxrepro.envs.releases.spec import select
from jaxrepro.envs.releases.table import load_table
from jaxrepro.run.job import Job, Overrides
from jaxrepro.run.requests.libraries import suite_of
from jaxrepro.system.machine import usable_cores
from scripts.bench.common import BIN, Figure, jaxrepro, scratch, speed_up, timed

# The report, the library's version, the two releases, and a word of the reported error.
REPORTED = (
    ("pyro-ppl/numpyro#2174", "numpyro==0.20.1", "0.9.2", "0.10.0", "xla_pmap_p"),
    ("pyro-ppl/numpyro#2051", "numpyro==0.18.0", "0.6.2", "0.7.0", "pjit_p"),
    ("google/brax#671", "brax==0.14.2", "0.9.2", "0.10.0", "device_put_replicated"),
    ("google/flax#5596", "flax==0.12.9", "0.11.1", "0.11.2", "HiPrimitive"),
    ("neuralgcm/neuralgcm#333", "dm-haiku==0.0.13", "0.5.3", "0.6.0", "JaxprEqn"),
)
TWELVE = "0.8.1", "0.11.1"


def reported_breaks() -> Iterator[Figure]:
    for report, library, good, bad, word in REPORTED:
        lines = jaxrepro("compare", good, bad, "--library", library).lines
        causes = "; ".join(f"{line['cause']} ({line['fault']})" for line in lines) or "no cause"
        yield Figure(report, causes, word, any(word in str(line["errors"]) for line in lines))


def suites_against_themselves() -> Iterator[Figure]:
    for _ in range(3):
        done = jaxrepro("compare", "0.12.1", "0.12.1", "--library", "all")
        measured = f"{len(done.lines)} causes, exit status {done.status}, in {done.seconds:.0f} s"
        yield Figure("All suites, 0.12.1 against itself", measured, "none", done.status == 0)


def suites_on_release_day() -> Iterator[Figure]:
    with scratch() as store:
        flags = "--library", "all", "--no-refresh", "--results", store
        timed(BIN / "jaxrepro", "watch", "--jax", "0.12.1", *flags)
        seconds = timed(BIN / "jaxrepro", "watch", "--jax", "0.12.2", *flags).seconds
    yield Figure("All suites on 0.12.2", f"{seconds:.0f} s", "under 1800 s", seconds < 1800)


def _python_of(job: Job) -> Path:
    spec = job.environment
    assert not isinstance(spec, Environment)
    with lease(spec) as environment:
        return environment.python


def causes_against_a_loop() -> Iterator[Figure]:
    """The loop is plain pytest on one release after another, as in tox, but with no installs."""
    target, overrides = suite_of(known_libraries()["chex"], "0.1.91", Overrides(), print)
    releases = select(load_table(), "..".join(TWELVE))
    with ThreadPoolExecutor(usable_cores()) as pool:
        pythons = list(
            pool.map(_python_of, (Job(target, r, overrides=overrides) for r in releases))
        )
    ours = jaxrepro("compare", *TWELVE, "--library", "chex==0.1.91")
    assert target.command
    words, began = ["-B", *shlex.split(target.command)[1:]], time.perf_counter()
    for python in pythons:
        subprocess.run([python, *words], cwd=target.folder, capture_output=True)
    loop_s = time.perf_counter() - began
    what = f"chex's {len(ours.lines)} causes over {len(releases)} releases, against a loop"
    yield Figure(what, speed_up(ours.seconds, loop_s), "4x", 4 * ours.seconds <= loop_s)
