"""`jaxrepro run`"""

from typing import Any

import click

from jaxrepro.cli.running import RunsSomething
from jaxrepro.cli.sweeping import MAX_REPEAT, sweep_command, sweep_options


@click.command("run", cls=RunsSomething)
@click.option(
    "--repeat", type=click.IntRange(1, MAX_REPEAT), default=1, help="Run each this many times."
)
@sweep_options
def command(**flags: Any) -> int:
    """Run reproducers, scripts or a command over releases, configurations and repeats.

    TARGET is a reproducer's name or a script's path; with none, the whole corpus runs. ARGS go
    to the script. Without --jax or --python it runs on the latest release.
    """
    return sweep_command(alone=False, **flags)
