"""The backend on which a run computed, and whether that is the one it should have had."""

from collections.abc import Sequence

from jaxrepro.programs.accelerators import PLUGIN
from jaxrepro.programs.endings import Kind, Outcome
from jaxrepro.run.hook import ProcessLog
from jaxrepro.run.job import Job
from jaxrepro.run.record import CPU, Devices, Record
from jaxrepro.run.verdict.outcome import Verdict
from jaxrepro.system.accelerators import nvidia_driver
from jaxrepro.system.units import MIB


def _computing(logs: Sequence[ProcessLog]) -> list[ProcessLog]:
    """List the processes that started a backend. A helper on the CPU yields to an accelerator."""
    started = [log for log in logs if "backend" in log.facts]
    return [log for log in started if log.facts["backend"] != CPU] or started


def backend_in(logs: Sequence[ProcessLog]) -> str | None:
    return next((str(log.facts["backend"]) for log in _computing(logs)), None)


def add_backend(record: Record, logs: Sequence[ProcessLog]) -> None:
    if not (processes := _computing(logs)):
        return
    facts, packages = processes[0].facts, record["packages"]
    record["backend"] = facts["backend"]
    devices = record["devices"] = Devices(kind=facts["device_kind"], count=facts["device_count"])
    if facts["backend"] == CPU:
        return
    if plugin := max(filter(PLUGIN.fullmatch, packages), default=None):
        devices["plugin"] = f"{plugin} {packages[plugin]}"
    if facts["backend"] == "cuda" and (driver := nvidia_driver()):
        devices["driver"] = driver
    if peak := sum(log.facts.get("device_peak", 0) for log in processes):
        devices["peak_mb"] = round(peak / MIB, 1)


def _left_on_the_cpu(logs: Sequence[ProcessLog]) -> str | None:
    """Give jax's reason, which may be empty, if the run got the CPU without asking for it."""
    processes = _computing(logs) if backend_in(logs) == CPU else []
    unasked = (log.facts["why_the_cpu"] for log in processes if not log.facts["chose_the_cpu"])
    return next((" ".join(reason.split()) for reason in unasked), None)


def fallback_of(job: Job, logs: Sequence[ProcessLog]) -> Verdict | None:
    """Withhold the verdict of a run that had a device and a build for it, and used neither."""
    if not (job.accelerator and job.cards) or (reason := _left_on_the_cpu(logs)) is None:
        return None
    said = f"jax said: {reason}" if reason else "jax gave no reason."
    return Verdict(
        Outcome.SKIP,
        Kind.FALLBACK,
        f"could not tell, since its {job.accelerator} build fell back to the CPU. To run there, "
        f"add --env JAX_PLATFORMS=cpu. {said}",
    )


def note_on_the_cpu(job: Job, logs: Sequence[ProcessLog]) -> str | None:
    """Say why a user's program ran on the CPU, if there is a build or a device for more."""
    if not job.is_users or job.cards or (reason := _left_on_the_cpu(logs)) is None:
        return None
    if job.accelerator:
        return f"it ran on the CPU, since there is no device for its {job.accelerator} build"
    return f"it ran on the CPU; jax said: {reason}" if "Falling back" in reason else None
