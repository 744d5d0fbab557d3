"""Take the sittings that the history lacks: each release beside the reference, then the steps."""

from collections.abc import Sequence

from jaxrepro.envs.releases.spec import find_release
from jaxrepro.envs.releases.table import load_table
from jaxrepro.programs.endings import Outcome
from jaxrepro.run.executors.pool import Pool
from jaxrepro.run.job import Job
from jaxrepro.run.progress import RunLog
from jaxrepro.run.store.files import Store
from jaxrepro.search.driver import Driver
from jaxrepro.system import paths
from jaxrepro.system.errors import CannotRun
from jaxrepro.system.machine import available_memory
from jaxrepro.system.units import GIB
from jaxrepro.track.history.fitted import MAX_SITTINGS, fitted_series
from jaxrepro.track.history.load import load_matrix
from jaxrepro.track.history.matrix import Cell, Row
from jaxrepro.track.history.series import Step

REFERENCE = "0.8.2"  # every release is first timed in a sitting with this one
MAX_SEATS = 13
HISTORY = Store(paths.reference_results_dir()).history


def timings(names: Sequence[str] = ()) -> list[Row]:
    """List the timings that the history follows on every release, or the named ones of those."""
    rows = (row for row in load_matrix(HISTORY).rows if row.is_timing and not row.variant)
    followed = (row for row in rows if row.config_name == "default" and not row.config.opt_in_tags)
    return [row for row in followed if row.repro in (names or [row.repro])]


def steps_in(row: Row) -> list[Step]:
    return [step for series in fitted_series(row) for step in series.steps]


def _seats() -> int:
    return max(2, min(MAX_SEATS, available_memory() // GIB))


def _sit(row: Row, releases: Sequence[str]) -> None:
    """It is stored only once it is whole, so that every run has its partners."""
    assert row.target
    table = load_table()
    jobs = [Job(row.target, find_release(table, name), row.config, alone=True) for name in releases]
    with RunLog() as log:
        results = Driver(Pool(None), log, tolerated=(CannotRun,)).repeat(jobs)
    for (result,) in results:
        if isinstance(result, dict):
            HISTORY.append(result)
        else:
            print(result)


def _is_placed(row: Row, release: str) -> bool:
    """Whether a release needs no first sitting: it is in the fit, or cannot be timed."""
    runs = row.cells.get(release, Cell()).runs
    if runs and all(run.outcome != Outcome.PASS for run in runs):
        return True
    return any(release in series.samples for series in fitted_series(row))


def sweep(releases: Sequence[str], names: Sequence[str], *, again: bool) -> None:
    """Time the releases in groups, so that a small cache builds each environment once."""
    others, size = [name for name in releases if name != REFERENCE], _seats() - 1
    for start in range(0, len(others), size):
        for row in timings(names):
            group = others[start : start + size]
            if missing := [name for name in group if again or not _is_placed(row, name)]:
                _sit(row, [*missing, REFERENCE])


def confirm_steps(names: Sequence[str]) -> None:
    for _ in range(MAX_SITTINGS):
        for row in timings(names):
            sitting: dict[str, None] = {}
            for ends in sorted({(s.old, s.new) for s in steps_in(row) if s.wants_a_sitting}):
                if len({*sitting, *ends}) > _seats():
                    _sit(row, list(sitting))
                    sitting = {}
                sitting |= dict.fromkeys(ends)
            if sitting:
                _sit(row, list(sitting))
