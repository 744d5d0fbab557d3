"""`jaxrepro watch`"""

from typing import Any

import click

from jaxrepro.cli.output import json_option, print_json, results_option, say
from jaxrepro.cli.running import mention_shell_variables, named_targets
from jaxrepro.errors import Trouble
from jaxrepro.reports.comparison import comparison_objects, print_comparison
from jaxrepro.reports.progress import RunLog
from jaxrepro.reports.terminal import console, plural
from jaxrepro.workflows.watch import WatchRequest, watch


@click.command("watch")
@click.argument("names", metavar="[TARGET]...", nargs=-1)
@click.option("--jax", "spec", metavar="SPEC", help="Treat these as new.  [default: those not run]")
@click.option("--refresh/--no-refresh", default=True, help="First look for new releases.")
@results_option
@json_option
def command(names: tuple[str, ...], as_json: bool, **flags: Any) -> int:
    """Run the corpus and the benchmarks on each new release, and on the one before it.

    Exits 1 on a new failure, a returned bug or a slowdown. A bug that goes is only reported.
    """
    request = WatchRequest(targets=named_targets(names, None), **flags)
    mention_shell_variables(request.targets)
    answer = watch(request, RunLog())
    if not answer.comparisons:
        say(f"Nothing is new: the newest release is {answer.newest}, and it has been run.")
        return 0
    for old, new, result in answer.comparisons:
        if as_json:
            for change in comparison_objects(result):
                print_json({"old": old, "new": new, **change})
        else:
            print_comparison(console(), result, old, new)
    for trouble in dict.fromkeys(map(str, answer.troubles)):
        say(f"jaxrepro: some runs did not happen. {trouble}")
    say(f"{plural(answer.worse, 'thing')} got worse." if answer.worse else "Nothing got worse.")
    return 1 if answer.worse else Trouble.exit_status if answer.troubles else 0
