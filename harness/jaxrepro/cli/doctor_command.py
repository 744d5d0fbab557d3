"""`jaxrepro doctor`"""

from dataclasses import asdict

import click
from rich.text import Text

from jaxrepro.cli.output import json_option, print_json
from jaxrepro.doctor import examine
from jaxrepro.errors import Trouble
from jaxrepro.reports.terminal import console

_STYLES = {"ok": "green", "limited": "yellow", "broken": "bold red"}


@click.command("doctor")
@json_option
def command(as_json: bool) -> int:
    """Say what this machine can and cannot do. Exits 3 if it cannot run anything."""
    out, broken = console(), False
    for finding in examine():
        broken |= finding.status == "broken"
        if as_json:
            print_json(asdict(finding))
        else:
            status = (f"{finding.status:<9}", _STYLES[finding.status])
            out.print(Text.assemble(status, f"{finding.check:<13}", finding.detail))
    return Trouble.exit_status if broken else 0
