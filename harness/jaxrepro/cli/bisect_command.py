"""`jaxrepro bisect`"""

import math
from typing import Any

import click

from jaxrepro.cli.output import print_json, say
from jaxrepro.cli.running import (
    RunsSomething,
    builds_options,
    checkout_option,
    command_as_typed,
    config_option,
    mention_shell_variables,
    one_target,
    python_option,
    running_options,
    sides_options,
    spreading_options,
    tolerance_option,
)
from jaxrepro.diagnose.bisect import bisect
from jaxrepro.diagnose.bisect_request import DEFAULT_MAX_RUNS, BisectRequest
from jaxrepro.diagnose.locate.strip import Strip
from jaxrepro.diagnose.locate.words import answer_json, answer_markdown
from jaxrepro.search.strategies.steps import Threshold
from jaxrepro.system.errors import UsageError


def _threshold(text: str | None) -> Threshold:
    if text is None:
        return Threshold()
    try:
        number = float(text.lower().removesuffix("x"))
    except ValueError:
        number = math.nan
    is_ratio = text.lower().endswith("x")
    if not math.isfinite(number) or (is_ratio and number <= 1):
        raise UsageError(
            f"--threshold {text} is neither a ratio above 1 nor a value.",
            "Give the smallest ratio that matters, like 1.5x, or the value to cross, like 0.25.",
        )
    return Threshold(ratio=number) if is_ratio else Threshold(value=number)


@click.command("bisect", cls=RunsSomething)
@click.argument("name", metavar="[TARGET] [-- ARGS]", required=False)
@click.option("--jax", "spec", metavar="SPEC", help="Search these releases.  [default: all]")
@sides_options
@python_option
@builds_options
@config_option
@click.option("--signature", metavar="TEXT", help="Follow the failure whose signature holds this.")
@click.option("--metric", metavar="NAME", help="Follow wall_s, cpu_s, peak_rss_mb or a METRIC.")
@click.option(
    "--threshold",
    metavar="1.5x|VALUE",
    help="With --metric: look for a step of this ratio, or across this value.",
)
@click.option("--outputs", is_flag=True, help="Follow what it prints, saves or computes.")
@tolerance_option
@click.option("--higher-is-better", is_flag=True, help="With --metric: a drop is the break.")
@click.option(
    "--confidence", type=float, default=0.95, show_default=True, help="Stop when this sure."
)
@click.option(
    "--max-runs",
    type=click.IntRange(1),
    default=DEFAULT_MAX_RUNS,
    show_default=True,
    metavar="N",
    help="Stop after this many runs, and give what has been found.",
)
@click.option(
    "--max-time",
    type=click.FloatRange(0, min_open=True),
    metavar="SECONDS",
    help="Stop after this long, and give what has been found.",
)
@click.option("--thorough", is_flag=True, help="Run every build at least once.")
@checkout_option
@click.option(
    "--blame/--no-blame",
    default=True,
    help="Also find the package behind each change, and tell jax from XLA.",
)
@click.option(
    "--resume/--fresh",
    "reuse",
    default=True,
    help="Use stored runs whose inputs are unchanged.  [default: yes]",
)
@spreading_options
@running_options
def command(
    name: str | None, shell_command: str | None, threshold: str | None, as_json: bool, **flags: Any
) -> int:
    """Find where a failure, an output or a number changes: the release, the package, the commit.

    It finds breaks, fixes and windows, follows one failure, and copes with flaky ones. The answer
    is Markdown to paste into an issue. Exits 0 with a whole answer, and else 1.
    """
    target = one_target(name, shell_command)
    request = BisectRequest(target=target, threshold=_threshold(threshold), **flags)
    mention_shell_variables([target])
    try:
        with Strip() as strip:
            answer = bisect(request, strip, strip.start)
    except KeyboardInterrupt:
        say("Finished runs are stored. The same command with --resume goes on from here.")
        raise
    text = answer_markdown(answer, target.name, command_as_typed())
    print_json(answer_json(answer) | {"markdown": text}) if as_json else click.echo(text)
    return int(not (answer.is_answered and answer.is_finished))
