"""Check again what reproducers state."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date

from jaxrepro.envs.releases.table import load_table
from jaxrepro.programs.targets import Target, load_corpus
from jaxrepro.run.job import Job
from jaxrepro.run.requests.consent import before_a_search
from jaxrepro.run.requests.request import Listener, Request
from jaxrepro.run.sweep.plan import select_configs
from jaxrepro.search.driver import Driver
from jaxrepro.search.oracles.base import Result, WholeRun
from jaxrepro.search.search import Search
from jaxrepro.search.strategies.quota import Quota
from jaxrepro.system.errors import CannotRun, JaxreproError
from jaxrepro.track.claims.checks import Check, Conclusion, State
from jaxrepro.track.claims.choose import checks_for


@dataclass(frozen=True, kw_only=True)
class VerifyRequest(Request):
    targets: list[Target]  # with none, the corpus
    tags: tuple[str, ...] = ()
    include: tuple[str, ...] = ()
    sample: int | None = None


@dataclass
class Verification:
    """What was found of one script's claims."""

    target: Target
    conclusions: list[tuple[Check, Conclusion]] = field(default_factory=list)
    trouble: JaxreproError | None = None
    run_ids: set[str] = field(default_factory=set)

    @property
    def lacks_a_control(self) -> bool:
        complete = not self.trouble and all(found.state == "holds" for _, found in self.conclusions)
        states_a_failure = any(check.config.expect for check, _ in self.conclusions)
        return complete and states_a_failure and not any(f.is_control for _, f in self.conclusions)

    @property
    def state(self) -> State:
        states = {found.state for _, found in self.conclusions}
        if "stale" in states or self.lacks_a_control:
            return "stale"
        of_the_bug = {
            found.state
            for check, found in self.conclusions
            if check.config.expectations(check.jax) or check.config.costs_on(check.jax)
        }
        untested = self.trouble or "holds" not in states or of_the_bug == {"untested"}
        return "untested" if untested else "holds"


class _Claim(Quota[Result]):
    def __init__(self, check: Check) -> None:
        timed = [index for index, (*_, alone) in enumerate(check.candidates) if alone]
        super().__init__([timed])
        self._check = check

    def result(self) -> Conclusion | JaxreproError | list[int]:
        troubles = [
            each for side in self.readings for each in side if isinstance(each, JaxreproError)
        ]
        runs = [[r for r in side if not isinstance(r, JaxreproError)] for side in self.readings]
        return troubles[0] if troubles else self._check.assess(runs)

    def wanted(self) -> list[int]:
        return totals if isinstance(totals := self.result(), list) else [0] * len(self.readings)


def rotating_sample(targets: Sequence[Target], size: int, day: date) -> list[Target]:
    """Take the day's sample. Each follows the one before, so that every script has its turn."""
    start = day.toordinal() * size
    return [targets[(start + step) % len(targets)] for step in range(min(size, len(targets)))]


def verify(request: VerifyRequest, listen: Listener) -> list[Verification]:
    named, releases = bool(request.targets), load_table().releases
    targets = request.targets or load_corpus()
    chosen = select_configs(targets, (), request.tags, request.include, named_by_user=named).chosen
    targets = list({target.path: target for target, _ in chosen}.values())
    if request.sample:
        targets = rotating_sample(targets, request.sample, date.today())
    for target in targets:
        before_a_search(target, request.overrides, listen)
    verifications, searches = [Verification(target) for target in targets], {}
    for verification in verifications:
        target = verification.target
        for check in checks_for(target, [c for owner, c in chosen if owner is target], releases):
            axis = [
                Job(target, build, config, request.overrides, alone)
                for config, build, alone in check.candidates
            ]
            searches[Search(axis, WholeRun(), _Claim(check))] = verification, check
    with request.executor(request.writable_store(listen)) as executor:
        # Release by release, so that a small cache builds each environment once.
        ordered = sorted(searches, key=lambda search: search.axis[0].environment.name)
        Driver(executor, listen, tolerated=(CannotRun,)).run(*ordered)
    for search, (verification, check) in searches.items():
        if isinstance(found := search.strategy.result(), Conclusion):
            verification.conclusions.append((check, found))
        elif isinstance(found, JaxreproError):
            verification.trouble = found
        verification.run_ids |= {run["id"] for run in search.records()}
    return verifications
