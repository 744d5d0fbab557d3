"""Figures for the search between two lock files of real packages."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from jaxrepro.envs.projects.lock_files import read_listing
from jaxrepro.envs.pythons import find_python
from jaxrepro.envs.resolve import Resolver, date_options
from jaxrepro.system.paths import cache_dir
from scripts.bench.common import BIN, Figure, Timed, first_with, said_when, scratch, timed, write

WANTED = ("jax[cpu]", "flax", "optax", "tqdm", "pandas", "matplotlib", "requests", "pydantic")
DAYS = {"old.txt": "2024-05-20T00:00:00Z", "new.txt": "2025-01-10T00:00:00Z"}
PROGRAM = """
import logging
import jax, jax.numpy as jnp, numpy as np, optax, pandas, tqdm

logging.basicConfig(level=logging.INFO)
weights, adam, losses = jnp.zeros(3), optax.adam(0.1), []
state = adam.init(weights)

@jax.jit
def step(weights, state):
    loss, slope = jax.value_and_grad(lambda w: ((w - 1) ** 2).sum())(weights)
    change, state = adam.update(slope, state)
    return weights + change, state, loss

for _ in tqdm.trange(50):
    weights, state, loss = step(weights, state)
    losses.append(float(loss))
logging.info("mean loss %s", pandas.Series(losses).mean())
"""
# scipy 1.14 took out the first, and numpy 2 the second.
NEEDS_ONE_OF_TWO = """
try:
    from scipy.integrate import trapz as area
except ImportError:
    area = lambda values: np.float_(sum(values))
print(area(losses))
"""


def _write_locks(folder: Path) -> int:
    """Returns in how many packages they differ."""
    for name, day in DAYS.items():
        pins = Resolver(find_python("")).resolve(WANTED, *date_options(day, ()))
        write(folder / name, "\n".join(map(str, pins.values())))
    old, new = (read_listing(folder / name).versions.items() for name in DAYS)
    return len({name for name, _ in old ^ new})


def _bisect(folder: Path, ending: str) -> tuple[Timed, list[str]]:
    """In a cache with the downloads and no environment. The first of two goes fills that."""
    write(folder / "train.py", PROGRAM + ending)
    words = "bisect", "train.py", "--good", "old.txt", "--bad", "new.txt", "--fresh", "--json"
    cache = {"JAXREPRO_CACHE": str(folder / "cache"), "JAXREPRO_RESULTS": str(folder / "store")}
    timed(BIN / "jaxrepro", *words, cwd=folder, env=cache)
    shutil.rmtree(folder / "cache/envs")
    run = timed(BIN / "jaxrepro", *words, cwd=folder, env=cache)
    return run, [f"{c['package']} {c['before']} to {c['after']}" for c in run.lines[0]["culprits"]]


def two_locks() -> Iterator[Figure]:
    with scratch() as folder:
        differing = _write_locks(folder)
        run, named = _bisect(folder, "print(min(np.Inf, *losses))")
        runs = run.lines[0]["runs"]
        yield Figure(
            f"one culprit among {differing} changed packages",
            f"{', '.join(named)}, in {runs} runs and {run.seconds:.0f} s",
            "numpy, in 20 runs and 120 s",
            named == ["numpy 1.26.4 to 2.0.0"] and runs <= 20 and run.seconds < 120,
        )
        run, named = _bisect(folder, NEEDS_ONE_OF_TWO)
        yield Figure(
            "two that fail only together",
            f"{', '.join(named)}, in {run.lines[0]['runs']} runs and {run.seconds:.0f} s",
            "both named",
            named == ["numpy 1.26.4 to 2.0.0", "scipy 1.13.1 to 1.14.0"],
        )


def removed_name() -> Iterator[Figure]:
    """With the downloads and the two sides' environments there, and no other."""
    with scratch() as folder:
        differing = _write_locks(folder)
        write(
            folder / "train.py", PROGRAM + "print(jax.xla_computation(step)(weights, state).name())"
        )
        (cache := folder / "cache").mkdir()
        (cache / "downloads").symlink_to(cache_dir() / "downloads")
        env = {"JAXREPRO_CACHE": str(cache), "JAXREPRO_RESULTS": str(folder / "store")}
        words = BIN / "jaxrepro", "triage", "train.py", "--good", "old.txt", "--bad", "new.txt"
        timed(*words, "--releases", "none", cwd=folder, env=env)
        said = said_when(*words, "--first-break", cwd=folder, env=env)
    seconds = first_with("Since when", said)
    runs = sum("train.py default" in line for at, line in said if at <= seconds)
    named = next(line.strip() for _, line in said if "Broke with" in line)
    yield Figure(
        f"a removed name, among {differing} changed packages",
        f"{named.partition('when: ')[2]} In {seconds:.0f} s, with {runs} whole runs",
        "30 s and 6 runs",
        seconds <= 30 and runs <= 6,
    )
