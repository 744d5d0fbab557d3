"""A reproducer's stated facts as plain data, for JSON and for pages."""

from typing import Any

from jaxrepro.corpus.facts import Config
from jaxrepro.corpus.targets import Target


def _describe_config(config: Config) -> dict[str, Any]:
    return {
        "name": config.name,
        "about": config.about,
        "role": config.role,
        "tags": list(config.tags),
        "expect": [
            {
                "jax": known.releases.text if known.releases else "all",
                "outcome": known.outcome,
                "kind": list(known.kinds),
                "flaky": known.flaky,
            }
            for known in config.expect
        ],
    }


def describe_target(target: Target) -> dict[str, Any]:
    facts = target.facts
    return {
        "name": target.name,
        "standing": facts.standing,
        "url": facts.url,
        "related": list(facts.related),
        "title": facts.title,
        "tags": list(facts.tags),
        "fingerprint": target.fingerprint,
        "configs": [_describe_config(config) for config in facts.configs],
    }
