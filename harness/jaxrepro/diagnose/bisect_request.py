"""What a bisection is asked, between releases or between two environments."""

import math
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path

from jaxrepro.diagnose.one_target import OneTargetRequest
from jaxrepro.run.requests.request import Listener
from jaxrepro.run.requests.sides import is_a_list
from jaxrepro.search.driver import Driver
from jaxrepro.search.stats.passes import DEFAULT_CONFIDENCE
from jaxrepro.search.strategies.steps import Threshold
from jaxrepro.system.errors import UsageError

DEFAULT_MAX_RUNS = 1000


@dataclass(frozen=True, kw_only=True)
class BisectRequest(OneTargetRequest):
    spec: str | None = None
    outputs: bool = False
    jaxlib: str | None = None
    source: str | None = None
    signature: str | None = None
    metric: str | None = None
    threshold: Threshold = field(default_factory=Threshold)
    higher_is_better: bool = False
    confidence: float = DEFAULT_CONFIDENCE
    max_runs: int = DEFAULT_MAX_RUNS
    max_time: float | None = None
    thorough: bool = False
    checkout: Path | None = None
    blame: bool = True
    reuse: bool = True

    def __post_init__(self) -> None:
        # As in triage and reduce, --python and one release in --jax name the bad side.
        names_one = self.spec and self.good and not (self.jaxlib or is_a_list(self.spec))
        if self.bad is None and (names_one or self.python):
            object.__setattr__(self, "bad", self.python or self.spec)
            object.__setattr__(self, "python" if self.python else "spec", None)
        super().__post_init__()
        if not self.target.facts.uses_jax:
            cause = f"{self.target.name} runs without jax, so it has no releases."
            raise UsageError(cause, "Use `jaxrepro run`.")
        if not 0.5 <= self.confidence <= 0.9999:
            raise UsageError(
                f"--confidence {self.confidence:g} is out of range.", "Give 0.5 to 0.9999."
            )
        if (
            self.signature
            if self.metric
            else self.threshold != Threshold() or self.higher_is_better
        ):
            raise UsageError(
                "--threshold and --higher-is-better need --metric, and --signature excludes it.",
                "Follow either a failure or a number.",
            )
        if (self.good or self.bad) and self.spec and not self.jaxlib:
            raise UsageError(
                "--jax and --good or --bad both give the range.",
                "Give --jax a range alone, or --good with the one release that is bad.",
            )
        if (
            (self.metric or self.signature or self.scheduler is not None)
            if self.outputs
            else self.tolerance is not None
        ):
            raise UsageError(
                "--tolerance needs --outputs; that excludes --metric, --signature and --scheduler.",
                "Follow one of a failure, a number and the outputs; the last only on this machine.",
            )
        if self.scheduler is not None and self.checkout:
            raise UsageError(
                "Workers cannot use this machine's --checkout.", "Leave out --scheduler."
            )

    def searching(self, listen: Listener) -> AbstractContextManager[Driver]:
        budget = {"max_runs": self.max_runs, "max_seconds": self.max_time or math.inf}
        # What a run printed and saved is kept only for a while.
        reuse = self.reuse and not self.outputs
        return self.driver(listen, reuse=reuse, learns_timeout=not self.outputs, **budget)
