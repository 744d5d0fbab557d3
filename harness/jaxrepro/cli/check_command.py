"""`jaxrepro check`"""

from typing import Any

import click

from jaxrepro.cli.output import print_json, say, say_notices
from jaxrepro.cli.running import (
    RunsSomething,
    one_installation_options,
    one_target,
    running_options,
)
from jaxrepro.diagnose.check import CheckRequest, check
from jaxrepro.envs.project import BrokenProject
from jaxrepro.run.record import describe
from jaxrepro.search.strategies.base import Reading
from jaxrepro.system.errors import Trouble

CANNOT_TELL = 125
_STATUS = {Reading.GOOD: 0, Reading.BAD: 1, Reading.OTHER: CANNOT_TELL}
_WORDS = {Reading.GOOD: "good", Reading.BAD: "bad", Reading.OTHER: "cannot tell"}


class _ForGitBisect(RunsSomething):
    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except (Trouble, BrokenProject) as trouble:
            say(f"cannot tell: {trouble}")  # git would read our usual 2 and 3 as "bad"
            return CANNOT_TELL


@click.command("check", cls=_ForGitBisect)
@click.argument("name", metavar="[TARGET] [-- ARGS]", required=False)
@one_installation_options
@click.option(
    "--signature", metavar="TEXT", help="Only a failure whose signature holds this is bad."
)
@click.option(
    "--repeat", type=click.IntRange(1), default=1, help="Call it good only after this many passes."
)
@click.option("--invert", is_flag=True, help="Exit 0 for bad and 1 for good, as reducers want.")
@running_options
def command(
    name: str | None, shell_command: str | None, invert: bool, as_json: bool, **flags: Any
) -> int:
    """Give the verdict as an exit status: 0 good, 1 bad, 125 cannot tell.

    For `git bisect run` and test-case reducers. It never uses stored runs, and stores its own only
    with --results.
    """
    answer = check(CheckRequest(target=one_target(name, shell_command), **flags), say_notices)
    reading, record = answer.reading, answer.record
    if as_json:
        print_json({**record, "verdict": _WORDS[reading]})
    else:
        detail = record["signature"] or f"{describe(record)} {record['message']}".strip()
        click.echo(f"{_WORDS[reading]}: {detail}")
    status = _STATUS[reading]
    return 1 - status if invert and status != CANNOT_TELL else status
