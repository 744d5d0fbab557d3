"""Compare a run with what its script says will happen."""

from enum import StrEnum

from jaxrepro.corpus.facts import Config
from jaxrepro.runner.record import Record


class Judgement(StrEnum):
    HEALTHY = "healthy"
    KNOWN = "known"  # a stated bug showed
    SKIPPED = "skipped"
    SURPRISE = "surprise"


def judge(config: Config, record: Record) -> Judgement:
    outcome, known = record["outcome"], config.expectations(record["jax"])
    if outcome == "skip":
        return Judgement.SKIPPED
    if outcome == "pass":
        # The statement is about the stated set-up. With the user's changes, a pass is a cure.
        must_fail = any(not expectation.flaky for expectation in known) and not record["variant"]
        return Judgement.SURPRISE if must_fail else Judgement.HEALTHY
    matched = any(expectation.matches(outcome, record["kind"]) for expectation in known)
    return Judgement.KNOWN if matched else Judgement.SURPRISE


def expected_text(config: Config, jax: str | None) -> str:
    parts = [
        f"{known.outcome} ({' or '.join(known.kinds)})" if known.kinds else known.outcome
        for known in config.expectations(jax)
    ]
    return " or ".join(parts) or "pass"
