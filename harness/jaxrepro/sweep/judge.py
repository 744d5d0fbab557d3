"""Compare a run with what its script says will happen."""

from enum import StrEnum

from jaxrepro.corpus.facts import Config
from jaxrepro.runner.record import Record


class Judgement(StrEnum):
    HEALTHY = "healthy"
    KNOWN = "known"  # a stated bug showed
    SKIPPED = "skipped"
    SURPRISE = "surprise"


def judge_ending(
    config: Config, jax: str | None, outcome: str, kind: str | None, variant: str
) -> Judgement:
    known = config.expectations(jax)
    if outcome == "skip":
        return Judgement.SKIPPED
    if outcome == "pass":
        # The statement is about the stated set-up. With the user's changes, a pass is a cure.
        must_fail = any(not expectation.flaky for expectation in known) and not variant
        return Judgement.SURPRISE if must_fail else Judgement.HEALTHY
    matched = any(expectation.matches(outcome, kind) for expectation in known)
    return Judgement.KNOWN if matched else Judgement.SURPRISE


def judge(config: Config, record: Record) -> Judgement:
    return judge_ending(config, record["jax"], record["outcome"], record["kind"], record["variant"])
