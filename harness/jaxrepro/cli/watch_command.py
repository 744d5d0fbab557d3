"""`jaxrepro watch`"""

from typing import Any

import click

from jaxrepro.cli.finding_text import finding_text
from jaxrepro.cli.output import json_option, print_json, results_option, say
from jaxrepro.cli.running import mention_shell_variables, named_targets
from jaxrepro.diagnose.triage.as_json import triage_json
from jaxrepro.run.progress import RunLog
from jaxrepro.system.errors import Trouble
from jaxrepro.system.terminal import console, plural
from jaxrepro.track.comparison_words import comparison_objects, print_comparison
from jaxrepro.track.watch import WatchRequest, watch


@click.command("watch")
@click.argument("names", metavar="[TARGET]...", nargs=-1)
@click.option("--jax", "spec", metavar="SPEC", help="Treat these as new.  [default: those not run]")
@click.option("--refresh/--no-refresh", default=True, help="First look for new releases.")
@click.option("--triage/--no-triage", "explains", default=True, help="Triage what got worse.")
@results_option
@json_option
def command(names: tuple[str, ...], as_json: bool, **flags: Any) -> int:
    """Run the corpus and the benchmarks on each new release, and on the one before it.

    Exits 1 on a new failure, a returned bug or a slowdown. A bug that goes is only reported.
    """
    request = WatchRequest(targets=named_targets(names, None), **flags)
    mention_shell_variables(request.targets)
    with RunLog() as log:
        answer = watch(request, log)
    if not answer.comparisons:
        say(f"Nothing is new: the newest release is {answer.newest}, and it has been run.")
        return 0
    for old, new, result in answer.comparisons:
        if as_json:
            for change in comparison_objects(result):
                config = change["config"].partition(" ")[0]
                case = answer.cases.get((change["repro"], config, new))
                print_json({"old": old, "new": new, **change, "triage": case and triage_json(case)})
        else:
            print_comparison(console(), result, old, new)
    for (name, config, new), case in answer.cases.items() if not as_json else ():
        click.secho(f"\n{name} {config}, on jax {new}", bold=True)
        click.echo(finding_text(case))
    for trouble in dict.fromkeys(map(str, answer.troubles)):
        say(f"jaxrepro: some runs did not happen. {trouble}")
    say(f"{plural(answer.worse, 'thing')} got worse." if answer.worse else "Nothing got worse.")
    return 1 if answer.worse else Trouble.exit_status if answer.troubles else 0
