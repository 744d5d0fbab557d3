"""One verdict on one installation, for git bisect and reducers."""

from dataclasses import dataclass

from jaxrepro.diagnose.one_target import OneTargetRequest
from jaxrepro.programs.facts import Config
from jaxrepro.run.record import Record
from jaxrepro.run.requests.consent import before_a_run
from jaxrepro.run.requests.moved_packages import reporting_moved_packages
from jaxrepro.run.requests.request import Listener
from jaxrepro.search.driver import Driver
from jaxrepro.search.oracles.base import Result
from jaxrepro.search.oracles.failure import ThisFailure
from jaxrepro.search.search import Search
from jaxrepro.search.strategies.base import Reading
from jaxrepro.search.strategies.quota import Confirm
from jaxrepro.system.errors import JaxreproError


@dataclass(frozen=True, kw_only=True)
class CheckRequest(OneTargetRequest):
    signature: str | None = None
    repeat: int = 1


@dataclass(frozen=True)
class Checked:
    reading: Reading
    record: Record


@dataclass(kw_only=True)
class _StatedFailure(ThisFailure):
    """With no signature, a reproducer is bad by a failure that it states, and a script by any."""

    config: Config

    def read(self, candidate: int, result: Result) -> Reading:
        reading = super().read(candidate, result)
        if reading is not Reading.BAD or self.picked or isinstance(result, JaxreproError):
            return reading
        stated = [known.matches(result["outcome"], result["kind"]) for known in self.config.expect]
        return reading if any(stated) or not stated else Reading.OTHER


def check(request: CheckRequest, listen: Listener) -> Checked:
    before_a_run([request.target], request.overrides, listen)
    job = request.bad_job(listen)
    oracle = _StatedFailure(picked=request.signature, config=job.stated)
    search = Search([job], oracle, Confirm(lambda: request.repeat))
    with request.executor(
        request.writable_store(listen) if request.results else None, 1
    ) as executor:
        Driver(executor, reporting_moved_packages(listen), tolerated=()).run(search)
    return Checked(search.strategy.readings[0][-1], search.records(0)[-1])
