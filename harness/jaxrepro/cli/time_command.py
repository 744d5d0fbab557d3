"""`jaxrepro time`"""

from typing import Any

import click

from jaxrepro.cli.running import RunsSomething
from jaxrepro.cli.sweeping import MAX_REPEAT, sweep_command, sweep_options
from jaxrepro.run.sweep.plan import TIMING_SAMPLES


@click.command("time", cls=RunsSomething)
@click.option(
    "--repeat",
    type=click.IntRange(1, MAX_REPEAT),
    default=TIMING_SAMPLES,
    show_default=True,
    help="Samples of each, in fresh processes.",
)
@sweep_options
def command(**flags: Any) -> int:
    """Like run, but each run has the cores to itself, and the summary gives the timings.

    With no TARGET, the timing benchmarks run. `jaxrepro compare` uses these runs.
    """
    return sweep_command(alone=True, **flags)
