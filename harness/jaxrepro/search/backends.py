"""Keep the runs of one program to one backend, since runs on unlike ones cannot be compared."""

from dataclasses import dataclass, field

from jaxrepro.programs.endings import Kind, Outcome
from jaxrepro.run.job import Job
from jaxrepro.run.record import Record
from jaxrepro.system.hashing import digest

CHOOSING_A_BACKEND = ("JAX_PLATFORMS", "JAX_PLATFORM_NAME", "jax_platforms", "jax_platform_name")


def _program(job: Job) -> str:
    """Name what runs. With another choice of backend, as a workaround may make, it is another."""
    settings = {**job.config.env, **job.config.options}
    return digest(job.target.name, job.stated.name, list(map(settings.get, CHOOSING_A_BACKEND)))


@dataclass
class Backends:
    _first: dict[str, Record] = field(default_factory=dict)  # of each program's runs that had one

    def of(self, job: Job) -> str | None:
        first = self._first.get(_program(job))
        return first.get("backend") if first else None

    def comparable(self, job: Job, run: Record) -> Record:
        """Give the run, or a skip in its place if the program's first run had another backend."""
        if not (backend := run.get("backend")) or run["outcome"] is Outcome.SKIP:
            return run
        if (first := self._first.setdefault(_program(job), run)).get("backend") == backend:
            return run
        why = (
            f"could not tell, since it ran on {backend}, and on {first.get('backend')} with jax "
            f"{first['jax']}. Give both the same build of jax, or add --env JAX_PLATFORMS=cpu."
        )
        skip = run.copy()
        skip.update(
            {"outcome": Outcome.SKIP, "kind": Kind.FALLBACK, "signature": None, "message": why}
        )
        return skip
