"""How much memory to expect of a run, from earlier runs of the same target."""

from collections import defaultdict

from jaxrepro.run.job import Job
from jaxrepro.run.record import Record, timed_out
from jaxrepro.system.units import GIB, MIB

ASSUMED_MEMORY = GIB  # until a run of the same target has shown that it takes more
NEARLY = 0.8  # a learned timeout drifts


class Peaks:
    """A run that never ends may grow all the while, so its peak says little of a shorter one."""

    def __init__(self) -> None:
        self._ended = defaultdict[str, int](int)
        self._by_timeout = defaultdict[str, dict[float, int]](dict)

    def learn(self, job: Job, record: Record) -> None:
        name, peak = job.target.name, int(record["peak_rss_mb"] * MIB)
        if timed_out(record):
            peaks, timeout_s = self._by_timeout[name], record["timeout_s"]
            peaks[timeout_s] = max(peaks.get(timeout_s, 0), peak)
        else:
            self._ended[name] = max(self._ended[name], peak)

    def expected(self, job: Job) -> int:
        peaks = self._by_timeout[job.target.name]
        least_s = NEARLY * job.limits.timeout_s
        next_longer_s = min((s for s in peaks if s >= least_s), default=max(peaks, default=0))
        endless = (peak for seconds, peak in peaks.items() if seconds <= next_longer_s)
        return job.config.memory or max(ASSUMED_MEMORY, self._ended[job.target.name], *endless)
