"""`jaxrepro list`"""

import click

from jaxrepro.cli.output import json_option, print_json
from jaxrepro.corpus.targets import load_corpus
from jaxrepro.reports.catalogue import describe_target
from jaxrepro.reports.terminal import console, print_columns


@click.command("list")
@json_option
def command(as_json: bool) -> None:
    """List the reproducers, with their standing and upstream report."""
    entries = [describe_target(target) for target in load_corpus()]
    if as_json:
        for entry in entries:
            print_json(entry)
        return
    rows = [[e["name"], e["standing"], e["title"], e["url"] or "no link"] for e in entries]
    print_columns(console(), [["name", "standing", "title", "report"], *rows])
