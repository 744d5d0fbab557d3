"""`jaxrepro doctor`"""

from dataclasses import asdict

import click
from rich.text import Text

from jaxrepro.cli.doctor import examine
from jaxrepro.cli.output import json_option, print_json
from jaxrepro.system.errors import Trouble
from jaxrepro.system.terminal import console

_STYLES = {"ok": "green", "limited": "yellow", "broken": "bold red"}


@click.command("doctor")
@json_option
def command(as_json: bool) -> int:
    """Say what this machine can and cannot do. Exits 3 if it cannot run anything."""
    out, broken = console(), False
    for checkup in examine():
        broken |= checkup.status == "broken"
        if as_json:
            print_json(asdict(checkup))
        else:
            status = (f"{checkup.status:<9}", _STYLES[checkup.status])
            out.print(Text.assemble(status, f"{checkup.check:<13}", checkup.detail))
    return Trouble.exit_status if broken else 0
