"""`jaxrepro bisect`"""

import math
from pathlib import Path

import click

from jaxrepro.bisect.answer import Answer
from jaxrepro.bisect.bisection import Bisection, bisect
from jaxrepro.bisect.failures import FailureBisection, Question
from jaxrepro.bisect.lab import DEFAULT_MAX_RUNS, Budget, Lab
from jaxrepro.bisect.numbers import NumberBisection
from jaxrepro.bisect.steps import Threshold
from jaxrepro.cli.installations import builds_options, candidate_builds
from jaxrepro.cli.output import open_store, print_json, say
from jaxrepro.cli.running import (
    RunsSomething,
    command_as_typed,
    mention_shell_variables,
    one_target,
    running_options,
    scheduler_option,
)
from jaxrepro.errors import UsageError
from jaxrepro.releases.checkout import Checkout
from jaxrepro.releases.spec import find_release
from jaxrepro.releases.table import Build, ReleaseTable
from jaxrepro.reports.bisect_answer import answer_json, answer_markdown
from jaxrepro.reports.strip import Strip
from jaxrepro.runner.job import Overrides
from jaxrepro.runner.recording import now
from jaxrepro.sweep.executor import open_executor

_ANSWERED = ("found", "never_fails", "always_fails", "no_change")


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


def _between(
    builds: list[Build], good: str | None, bad: str | None
) -> tuple[list[Build], int | None]:
    """The builds from one to the other, and where the bad one is among them."""
    table = ReleaseTable(builds, {})
    ends = [
        None if name is None else builds.index(find_release(table, name)) for name in (good, bad)
    ]
    low, high = sorted((ends[0] or 0, len(builds) - 1 if ends[1] is None else ends[1]))
    return builds[low : high + 1], None if ends[1] is None else ends[1] - low


def _mention_wrong_ends(
    answer: Answer, builds: list[Build], suspect: int | None, good: str | None
) -> None:
    if suspect is None or answer.status not in _ANSWERED:
        return
    if not answer.rows[suspect].counts_as_bad:
        answer.notes.append(f"{builds[suspect].label} was given as bad, but did not show it.")
    if good and answer.rows[-1 if suspect == 0 else 0].state == "bad":
        answer.notes.append(f"{good} was given as good, but is bad.")


@click.command("bisect", cls=RunsSomething)
@click.argument("name", metavar="[TARGET] [-- ARGS]", required=False)
@click.option("--jax", "spec", metavar="SPEC", help="The releases to search.  [default: all]")
@click.option("--good", metavar="V", help="One end of the range; it may be the newer one.")
@click.option("--bad", metavar="V", help="The other end. It is tried again until it fails.")
@builds_options
@click.option("--config", metavar="NAME", help="The configuration.  [default: the first]")
@click.option("--signature", metavar="TEXT", help="Follow the failure whose signature holds this.")
@click.option("--metric", metavar="NAME", help="Follow wall_s, cpu_s, peak_rss_mb or a METRIC.")
@click.option(
    "--threshold", metavar="1.5x|VALUE", help="With --metric: the least ratio, or a value."
)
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
@click.option(
    "--blame/--no-blame", "mix", default=True, help="Mix jax and jaxlib to say which it is."
)
@click.option(
    "--resume/--fresh",
    "reuse",
    default=None,
    help="Use stored runs.  [default: yes, but not for --command]",
)
@scheduler_option
@running_options
def command(
    name: str | None,
    spec: str | None,
    good: str | None,
    bad: str | None,
    jaxlib: str | None,
    source: str | None,
    config: str | None,
    signature: str | None,
    metric: str | None,
    threshold: str | None,
    higher_is_better: bool,
    confidence: float,
    max_runs: int,
    max_time: float | None,
    thorough: bool,
    checkout: Path | None,
    mix: bool,
    reuse: bool | None,
    scheduler: str | None,
    shell_command: str | None,
    overrides: Overrides,
    results: Path | None,
    as_json: bool,
) -> int:
    """Find where a failure or a number changes: the release, jax or jaxlib, and the commit.

    It finds breaks, fixes and windows, follows one failure, and copes with flaky ones. The answer
    is Markdown to paste into an issue. Exits 0 with an answer, and 1 without one.
    """
    target, chosen = one_target(name, shell_command, config)
    if not target.facts.uses_jax:
        raise UsageError(
            f"{target.name} runs without jax, so it has no releases.", "Use `jaxrepro run`."
        )
    if not 0.5 <= confidence <= 0.9999:
        raise UsageError(f"--confidence {confidence:g} is out of range.", "Give 0.5 to 0.9999.")
    if (metric is None and (threshold or higher_is_better)) or (metric and signature):
        raise UsageError(
            "--threshold and --higher-is-better need --metric, and --signature excludes it.",
            "Follow either a failure or a number.",
        )
    if (good or bad) and spec and not jaxlib:
        raise UsageError("--jax and --good or --bad both give the range.", "Use one or the other.")
    ends = [end for end in (good, bad) if end and not jaxlib]
    candidate_builds(
        ",".join(ends) or None, None, source, default="all"
    )  # names a yanked end as such
    builds, suspect = _between(candidate_builds(spec, jaxlib, source, default="all"), good, bad)
    if len(builds) < 2:
        raise UsageError(
            f"That range holds only {builds[0].label}, so there is nothing to bisect.",
            "Give a range such as 0.4.30..0.5.1, or use `jaxrepro run`.",
        )
    if scheduler is not None and checkout:
        raise UsageError("Workers cannot use this machine's --checkout.", "Leave out --scheduler.")
    clone, step = Checkout.open(checkout) if checkout else None, _threshold(threshold)
    (store := open_store(results)).check_writable()
    mention_shell_variables([target])

    # A command has no fingerprint: its code may have changed since its runs were stored.
    since = "" if (shell_command is None if reuse is None else reuse) else now()
    with (
        open_executor(store, scheduler=scheduler) as executor,
        Lab(
            target, chosen, overrides, store, Budget(max_runs, max_time), since, bool(metric)
        ) as lab,
    ):
        lab.cluster = executor if scheduler else None
        bisection: Bisection
        if metric:
            bisection = NumberBisection(
                lab,
                builds,
                metric,
                confidence,
                step,
                higher_is_better=higher_is_better,
                try_all=thorough,
            )
        else:
            bisection = FailureBisection(
                lab, builds, Question(confidence, signature, suspect, thorough)
            )
        if lab.reused:
            say(f"Using {lab.reused} stored runs of the same script; --fresh ignores them.")
        try:
            with Strip(lambda: bisection.answer("searching")) as strip:
                lab.say = strip.say
                answer = bisect(lab, bisection, confidence, strip.show, mix=mix, checkout=clone)
        except KeyboardInterrupt:
            say("Finished runs are stored. The same command with --resume goes on from here.")
            raise

    _mention_wrong_ends(answer, builds, suspect, good)
    package, counts = "jaxlib" if jaxlib else "jax", (lab.budget.used, lab.reused)
    text = answer_markdown(answer, target.name, package, command_as_typed(), *counts)
    if as_json:
        print_json(answer_json(answer, package, *counts) | {"markdown": text})
    else:
        click.echo(text)
    return int(answer.status not in _ANSWERED)
