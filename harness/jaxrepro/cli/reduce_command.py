"""`jaxrepro reduce`"""

from pathlib import Path
from typing import Any

import click

from jaxrepro.cli.main import INTERRUPTED
from jaxrepro.cli.output import print_json, say
from jaxrepro.cli.running import (
    RunsSomething,
    max_time_option,
    one_installation_options,
    one_target,
    running_options,
    sides_options,
    spreading_options,
    tolerance_option,
)
from jaxrepro.reduce.steps import DEFAULT_MAX_TIME_S, ReduceRequest, reduce
from jaxrepro.reduce.words import reduction_json, reduction_lines
from jaxrepro.run.progress import ProgressLine


@click.command("reduce", cls=RunsSomething)
@click.argument("name", metavar="[TARGET] [-- ARGS]", required=False)
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    default="small.py",
    show_default=True,
    metavar="FILE",
    help="Write the short script here.",
)
@one_installation_options
@sides_options
@tolerance_option
@click.option(
    "--repeat",
    type=click.IntRange(1),
    help="Run the program this often at first, for a rare failure.",
)
@max_time_option(DEFAULT_MAX_TIME_S)
@click.option("--fresh", is_flag=True, help="Start again, and replace what an earlier call wrote.")
@spreading_options
@running_options
def command(name: str | None, shell_command: str | None, as_json: bool, **flags: Any) -> int:
    """Turn a failing program into one short script that shows the same bug.

    Changed output, a slowdown and more memory need --good, and every other bug is safer with it.
    The best script so far is always in FILE, and the same command goes on from there.
    """
    request = ReduceRequest(target=one_target(name, shell_command), **flags)
    with ProgressLine() as progress:
        answer = reduce(request, progress)
    for line in reduction_lines(answer):
        (say if as_json else click.echo)(line)
    if as_json:
        print_json(reduction_json(answer))
    return INTERRUPTED if answer.interrupted else int(answer.rate is None)
