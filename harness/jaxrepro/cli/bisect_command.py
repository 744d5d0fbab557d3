"""`jaxrepro bisect`"""

import math
from pathlib import Path
from typing import Any

import click

from jaxrepro.cli.output import print_json, say
from jaxrepro.cli.running import (
    RunsSomething,
    builds_options,
    command_as_typed,
    mention_shell_variables,
    one_target,
    running_options,
    spreading_options,
    tolerance_option,
)
from jaxrepro.errors import UsageError
from jaxrepro.reports.bisect_answer import answer_json, answer_markdown
from jaxrepro.reports.strip import Strip
from jaxrepro.search.strategies.steps import Threshold
from jaxrepro.workflows.bisect import bisect
from jaxrepro.workflows.bisect_request import DEFAULT_MAX_RUNS, BisectRequest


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
@click.option("--jax", "spec", metavar="SPEC", help="The releases to search.  [default: all]")
@click.option(
    "--good",
    metavar="A",
    help="One end: a release, an environment, or a requirements or lock file.",
)
@click.option("--bad", metavar="B", help="The other end. It is tried again until it fails.")
@builds_options
@click.option("--config", metavar="NAME", help="The configuration.  [default: the first]")
@click.option("--signature", metavar="TEXT", help="Follow the failure whose signature holds this.")
@click.option("--metric", metavar="NAME", help="Follow wall_s, cpu_s, peak_rss_mb or a METRIC.")
@click.option(
    "--threshold", metavar="1.5x|VALUE", help="With --metric: the least ratio, or a value."
)
@click.option("--outputs", is_flag=True, help="Follow what it prints, saves or computes.")
@tolerance_option
@click.option("--higher-is-better", is_flag=True, help="With --metric: a drop is the break.")
@click.option(
    "--confidence", type=float, default=0.95, show_default=True, help="Stop when this sure."
)
@click.option(
    "--max-runs", type=click.IntRange(1), default=DEFAULT_MAX_RUNS, show_default=True, metavar="N"
)
@click.option("--max-time", type=click.FloatRange(0, min_open=True), metavar="SECONDS")
@click.option("--thorough", is_flag=True, help="Run every build at least once.")
@click.option(
    "--checkout", type=click.Path(path_type=Path), help="A clone of jax: go on to the commit."
)
@click.option("--blame/--no-blame", default=True, help="Mix the packages to say which it is.")
@click.option(
    "--resume/--fresh",
    "reuse",
    default=None,
    help="Use stored runs.  [default: yes, but not for --command]",
)
@spreading_options
@running_options
def command(
    name: str | None, shell_command: str | None, threshold: str | None, as_json: bool, **flags: Any
) -> int:
    """Find where a failure, an output or a number changes: the release, the package, the commit.

    It finds breaks, fixes and windows, follows one failure, and copes with flaky ones. The answer
    is Markdown to paste into an issue. Exits 0 with an answer, and 1 without one.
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
    return int(not answer.is_answered)
