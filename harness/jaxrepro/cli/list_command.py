"""`jaxrepro list`"""

from typing import Any

import click

from jaxrepro.cli.output import json_option, print_json
from jaxrepro.corpus.facts import Config
from jaxrepro.corpus.targets import Target, load_corpus
from jaxrepro.releases.spec import find_release
from jaxrepro.releases.table import load_table
from jaxrepro.reports.catalogue import describe_target
from jaxrepro.reports.terminal import console, print_columns


def _shows(config: Config, jax: str) -> str:
    return " or ".join(each.text for each in config.expectations(jax) or config.costs_on(jax))


def _known_bugs(target: Target, jax: str) -> dict[str, Any] | None:
    applying = [config for config in target.facts.configs if config.applies_to(jax)]
    failing = [config for config in applying if config.is_bad_on(jax)]
    if not target.facts.is_bad_on(jax):
        return None
    cures = [c for c in applying if c.role == "workaround" and c not in failing]
    return {
        **describe_target(target),
        "jax": jax,
        "fails": {config.name: _shows(config, jax) for config in failing},
        "workarounds": [
            config.about or config.name for config in cures if "gpu" not in config.needs
        ],
    }


@click.command("list")
@click.option("--jax", "version", metavar="VERSION", help="Only the known bugs in this release.")
@json_option
def command(version: str | None, as_json: bool) -> None:
    """List the reproducers, with their standing and upstream report."""
    if version is None:
        entries = [describe_target(target) for target in load_corpus()]
        rows = [["name", "standing", "cause", "bug", "title", "report"]]
        rows += [
            [
                e["name"],
                e["standing"],
                e["cause"],
                e["category"] or "",
                e["title"],
                e["url"] or "no link",
            ]
            for e in entries
        ]
    else:
        jax = find_release(load_table(), version).version
        entries = list(filter(None, (_known_bugs(target, jax) for target in load_corpus())))
        rows = [["name", "standing", "cause", f"on {jax}", "workaround", "report"]]
        for entry in entries:
            shows, cure = next(iter(entry["fails"].values())), next(iter(entry["workarounds"]), "")
            rows.append(
                [
                    entry["name"],
                    entry["standing"],
                    entry["cause"],
                    shows,
                    cure,
                    entry["url"] or "no link",
                ]
            )
    if as_json:
        for entry in entries:
            print_json(entry)
    else:
        print_columns(console(), rows)
