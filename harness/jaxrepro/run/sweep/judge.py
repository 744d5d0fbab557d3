"""Compare a run with what its script says will happen."""

from collections.abc import Mapping
from enum import StrEnum

from jaxrepro.programs.endings import Outcome
from jaxrepro.programs.facts import Config
from jaxrepro.run.record import Record
from jaxrepro.system.machine import Machine
from jaxrepro.system.processor import usable_extensions


class Judgement(StrEnum):
    HEALTHY = "healthy"
    KNOWN = "known"  # a stated bug showed
    SKIPPED = "skipped"
    SURPRISE = "surprise"


def processor_shortfall(config: Config, machine: Machine, variables: Mapping[str, str]) -> str:
    """Why the stated bug may not show on this machine, or nothing if it should."""
    if "vector_extensions" not in machine:
        return ""
    usable = usable_extensions(machine["vector_extensions"], variables)
    missing = " and ".join(each for each in config.processor if each not in usable)
    return missing and f"its bug needs a processor with {missing}"


def why_pass_says_nothing(config: Config, record: Record) -> str:
    """Explain a pass where a bug is stated, on a processor that lacks what the bug needs."""
    jax = record["jax"]
    if record["outcome"] != Outcome.PASS or not (config.expectations(jax) or config.costs_on(jax)):
        return ""
    return processor_shortfall(config, record["machine"], record["settings"]["env"])


def judge_ending(
    config: Config, jax: str | None, outcome: str, kind: str | None, *, may_pass: bool = False
) -> Judgement:
    known = config.expectations(jax)
    if outcome == Outcome.SKIP:
        return Judgement.SKIPPED
    if outcome == Outcome.PASS:
        must_fail = any(not expectation.flaky for expectation in known) and not may_pass
        return Judgement.SURPRISE if must_fail else Judgement.HEALTHY
    matched = any(expectation.matches(outcome, kind) for expectation in known)
    return Judgement.KNOWN if matched else Judgement.SURPRISE


def judge(config: Config, record: Record) -> Judgement:
    # The statement is about the stated set-up. With the user's changes, a pass is a cure.
    may_pass = bool(record["variant"] or why_pass_says_nothing(config, record))
    return judge_ending(config, record["jax"], record["outcome"], record["kind"], may_pass=may_pass)
