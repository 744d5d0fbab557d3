"""`jaxrepro list`"""

from typing import Any

import click

from jaxrepro.cli.output import json_option, print_json
from jaxrepro.diagnose.known_bugs.seen_cures import SeenCures
from jaxrepro.envs.releases.spec import find_release
from jaxrepro.envs.releases.table import load_table
from jaxrepro.programs.catalogue import describe_target
from jaxrepro.programs.facts import Config
from jaxrepro.programs.targets import Target, load_corpus
from jaxrepro.system.terminal import console, print_columns


def _shows(config: Config, jax: str) -> str:
    return " or ".join(each.text for each in config.expectations(jax) or config.costs_on(jax))


def _known_bugs(target: Target, jax: str) -> dict[str, Any] | None:
    applying = [config for config in target.facts.configs if config.applies_to(jax)]
    failing = [config for config in applying if config.is_bad_on(jax)]
    if not target.facts.is_bad_on(jax):
        return None
    return {
        **describe_target(target),
        "jax": jax,
        "fails": {config.name: _shows(config, jax) for config in failing},
        "workarounds": [config.about or config.name for config in SeenCures(target).on(jax)],
    }


@click.command("list")
@click.option("--jax", "version", metavar="VERSION", help="Only the known bugs in this release.")
@json_option
def command(version: str | None, as_json: bool) -> None:
    """List the reproducers, with their standing and upstream report."""
    untested: list[str] = []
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
        jax, corpus = find_release(table := load_table(), version).version, load_corpus()
        entries = list(filter(None, (_known_bugs(target, jax) for target in corpus)))
        versions = [release.version for release in table.releases]
        untested = [each.name for each in corpus if each.facts.is_untested_on(jax, versions)]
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
    if untested:
        names = ", ".join(untested)
        console(stderr=as_json).print(f"Untested on {jax}, which may have them too: {names}.")
