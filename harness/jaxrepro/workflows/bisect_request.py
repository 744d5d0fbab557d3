"""What a bisection is asked, between releases or between two environments."""

import math
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path

from jaxrepro.errors import UsageError
from jaxrepro.search.driver import Driver, OutOfBudget
from jaxrepro.search.strategies.steps import COARSE_SCAN, Steps, Threshold
from jaxrepro.stats.passes import DEFAULT_CONFIDENCE
from jaxrepro.workflows.one_target import OneTargetRequest
from jaxrepro.workflows.request import Listener

DEFAULT_MAX_RUNS = 1000
FLOOR_MB = 2.0  # what an allocator's whims add or take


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
    reuse: bool | None = None  # by default yes, but a command has no fingerprint to go by

    def __post_init__(self) -> None:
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
                "--jax and --good or --bad both give the range.", "Use one or the other."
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
        reuse = self.target.has_fingerprint if self.reuse is None else self.reuse
        budget = {"max_runs": self.max_runs, "max_seconds": self.max_time or math.inf}
        # What a run printed and saved is kept only for a while.
        return self.driver(listen, reuse=reuse and not self.outputs, **budget)

    def steps_among(self, candidates: int) -> Steps:
        floor = FLOOR_MB if (self.metric or "").endswith("_mb") else 0.0
        scan = candidates if self.thorough else COARSE_SCAN
        return Steps(self.confidence, self.threshold, scan, floor)


def stopped_early(why: OutOfBudget) -> str:
    return f"Stopped early: {why}. The same command with a larger budget goes on."
