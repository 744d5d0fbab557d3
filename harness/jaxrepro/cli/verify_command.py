"""`jaxrepro verify`"""

import time
from typing import Any

import click

from jaxrepro.cli.output import print_json, say
from jaxrepro.cli.running import (
    RunsSomething,
    include_option,
    mention_shell_variables,
    named_targets,
    running_options_for_scripts,
    spreading_options,
)
from jaxrepro.run.progress import RunLog
from jaxrepro.system.errors import Trouble, UsageError
from jaxrepro.system.terminal import console
from jaxrepro.track.claims.verify import VerifyRequest, verify
from jaxrepro.track.claims.words import print_verifications, verification_object


@click.command("verify", cls=RunsSomething)
@click.argument("names", metavar="[NAME]...", nargs=-1)
@click.option("--tag", "tags", multiple=True, metavar="TAG", help="Only what has this tag.")
@include_option
@click.option(
    "--sample",
    type=click.IntRange(1),
    metavar="N",
    help="Check only N of them, and others each day.",
)
@spreading_options
@running_options_for_scripts
def command(names: tuple[str, ...], shell_command: str | None, as_json: bool, **flags: Any) -> int:
    """Check again what reproducers state: the failure, its edges, its ratio and its controls.

    NAME is a reproducer, or the path of a script with metadata; with none, the whole corpus. No
    stored run is used. Exits 1 on a stale claim.
    """
    if shell_command is not None:
        raise UsageError("A command states nothing to verify.", "Use `jaxrepro run --command`.")
    request, began = VerifyRequest(targets=named_targets(names, None), **flags), time.monotonic()
    mention_shell_variables(request.targets)
    with RunLog() as log:
        verifications = verify(request, log)
    if as_json:
        for verification in verifications:
            print_json(verification_object(verification))
    else:
        print_verifications(console(), verifications, time.monotonic() - began)
    troubled = [each for each in verifications if each.trouble]
    for each in troubled:
        say(f"jaxrepro: {each.target.name} could not be verified. {each.trouble}")
    if any(each.state == "stale" for each in verifications):
        return 1
    return Trouble.exit_status if troubled else 0
