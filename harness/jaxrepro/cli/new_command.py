"""`jaxrepro new`"""

from pathlib import Path
from typing import Any

import click

from jaxrepro.cli.output import print_json, say
from jaxrepro.cli.running import RunsSomething, running_options_for_scripts, spreading_options
from jaxrepro.programs.catalogue import claims_text, describe_target
from jaxrepro.programs.endings import Outcome
from jaxrepro.programs.facts import CAUSES
from jaxrepro.programs.source import read_source, says_unreported
from jaxrepro.run.progress import RunLog
from jaxrepro.system.errors import UsageError
from jaxrepro.track.claims.new import NewRequest, new


@click.command("new", cls=RunsSomething)
@click.argument("given", metavar="SCRIPT|TRIAGE [-- ARGS]")
@click.option("--name", help="The reproducer's name.  [default: the script's]")
@click.option("--area", default="other", show_default=True, help="Its folder under repros/.")
@click.option(
    "--title", help="Say in a line what goes wrong.  [default: the first line of the docstring]"
)
@click.option("--url", help="The upstream report.")
@click.option("--fix", metavar="URL", help="The upstream fix.")
@click.option("--cause", type=click.Choice(CAUSES), help="Whose fault it is.  [default: jax]")
@click.option("--tag", "tags", multiple=True, metavar="TAG", help="Give the reproducer this tag.")
@click.option(
    "--jax",
    "spec",
    metavar="SPEC",
    default="all",
    help="Measure it on these releases.  [default: all]",
)
@click.option("--metric", metavar="NAME", help="For a slowdown or memory fault: what to compare.")
@click.option("--out", type=click.Path(path_type=Path), metavar="DIR", help="Write it here.")
@spreading_options
@running_options_for_scripts
def command(shell_command: str | None, as_json: bool, **flags: Any) -> int:
    """Measure where a script fails, and write it as a reproducer with its metadata.

    TRIAGE is the folder or report that `jaxrepro triage` wrote; its cures become workarounds.
    Given a reproducer's name, this measures it again and corrects its ranges.
    """
    request = NewRequest(**flags)
    if shell_command is not None or request.overrides.projects:
        raise UsageError("A reproducer is one file that stands alone.", "Name only that script.")
    with RunLog(judged=False) as log:
        target = new(request, log)
    path = target.path
    assert path
    if as_json:
        print_json(describe_target(target) | {"path": str(path)})
    else:
        click.echo(f"Wrote {path}\n{target.facts.standing}: {claims_text(target) or 'no failure'}")
    if any(
        known.outcome == Outcome.ERROR for config in target.facts.configs for known in config.expect
    ):
        say("It ends in an error on some releases. If an API is missing there, exit 77 instead.")
    if not target.facts.url and not says_unreported(read_source(path)):
        say('Add its report as `url`, or write "We know of no report" in its docstring.')
    return 0
