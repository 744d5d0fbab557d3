"""A reproducer's stated facts as plain data, for JSON and for pages."""

from typing import Any

from jaxrepro.programs.facts import Config
from jaxrepro.programs.targets import Target

WHOSE_FAULT = {
    "jax": "It is a fault in jax, jaxlib or XLA.",
    "dependency": "It is a fault in what JAX runs on, such as Python, LAPACK or OpenBLAS.",
    "usage": "It is the program's own fault, or a use that JAX does not support.",
}


def _describe_config(config: Config) -> dict[str, Any]:
    return {
        "name": config.name,
        "about": config.about,
        "role": config.role,
        "tags": list(config.tags),
        "processor": list(config.processor),
        "expect": [
            {
                "jax": known.releases.text if known.releases else "all",
                "outcome": known.outcome,
                "kind": list(known.kinds),
                "flaky": known.flaky,
                "rate": known.rate,
            }
            for known in config.expect
        ],
        "costs": [
            {
                "jax": cost.releases.text,
                "kind": cost.kind,
                "metric": cost.metric,
                "ratio": cost.ratio,
                "control": cost.control,
            }
            for cost in config.costs
        ],
    }


def describe_target(target: Target) -> dict[str, Any]:
    facts = target.facts
    return {
        "name": target.name,
        "standing": facts.standing,
        "cause": facts.cause,
        "family": facts.family,
        "url": facts.url,
        "fix": facts.fix,
        "area": target.path.parent.name if target.path and target.origin == "corpus" else None,
        "category": facts.category,
        "related": list(facts.related),
        "title": facts.title,
        "tags": list(facts.tags),
        "fingerprint": target.fingerprint,
        "configs": [_describe_config(config) for config in facts.configs],
    }


def claims_text(target: Target) -> str:
    parts = []
    for config in target.facts.main_cases:
        for known in config.expect:
            where = f" on {known.releases.text}" if known.releases else ""
            parts.append(
                known.text + where + (f", in {known.rate:.0%} of runs" if known.rate else "")
            )
        parts += [f"{cost.text}, on {cost.releases.text}" for cost in config.costs]
        if config.processor:
            parts.append(f"on processors with {' and '.join(config.processor)}")
    return "; ".join(parts)
