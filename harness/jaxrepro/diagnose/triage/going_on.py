"""Let a triage that was cut short go on from its runs, when the same command is given again."""

from pathlib import Path

from jaxrepro.run.job import Job
from jaxrepro.system import paths
from jaxrepro.system.hashing import digest


def _mark_of(good: Job | None, bad: Job) -> Path:
    return paths.cache_dir() / "unfinished" / digest(good and good.key, bad.key)


def unfinished_sweep(good: Job | None, bad: Job) -> str | None:
    """Give the name under which an unfinished triage of these jobs stored its runs."""
    mark = _mark_of(good, bad)
    return mark.read_text() if mark.exists() else None


def note_how_it_stands(good: Job | None, bad: Job, sweep: str | None) -> None:
    """Remember the name of the runs so far. With None, the next triage starts afresh."""
    mark = _mark_of(good, bad)
    if sweep is None:
        mark.unlink(missing_ok=True)
    else:
        mark.parent.mkdir(parents=True, exist_ok=True)
        paths.write_atomically(mark, sweep)
