"""`jaxrepro verify`"""

import time
from collections.abc import Sequence
from datetime import date
from pathlib import Path

import click

from jaxrepro.claims.choose import checks_for
from jaxrepro.claims.verify import Verification, verify
from jaxrepro.cli.output import open_store, print_json, say
from jaxrepro.cli.running import (
    RunsSomething,
    mention_shell_variables,
    named_targets,
    running_options,
    spreading_options,
)
from jaxrepro.corpus.facts import OPT_IN_TAGS
from jaxrepro.corpus.targets import Target, load_corpus
from jaxrepro.errors import Trouble, UsageError
from jaxrepro.releases.table import load_table
from jaxrepro.reports.progress import run_with_progress
from jaxrepro.reports.terminal import console
from jaxrepro.reports.verification import print_verifications, verification_object
from jaxrepro.runner.job import Overrides
from jaxrepro.sweep.executor import open_executor
from jaxrepro.sweep.plan import select_configs
from jaxrepro.sweep.resume import from_scratch


def rotating_sample(targets: Sequence[Target], size: int, day: date) -> list[Target]:
    """Each day's sample follows the one before, so that every script has its turn."""
    start = day.toordinal() * size
    return [targets[(start + step) % len(targets)] for step in range(min(size, len(targets)))]


@click.command("verify", cls=RunsSomething)
@click.argument("names", metavar="[NAME]...", nargs=-1)
@click.option("--tag", "tags", multiple=True, metavar="TAG", help="Only what has this tag.")
@click.option("--include", multiple=True, type=click.Choice(OPT_IN_TAGS), help="These as well.")
@click.option("--sample", type=click.IntRange(1), metavar="N", help="Only N; others each day.")
@spreading_options
@running_options
def command(
    names: tuple[str, ...],
    tags: tuple[str, ...],
    include: tuple[str, ...],
    sample: int | None,
    jobs: int | None,
    scheduler: str | None,
    shell_command: str | None,
    overrides: Overrides,
    results: Path | None,
    as_json: bool,
) -> int:
    """Check again what reproducers state: the failure, its edges, its ratio and its controls.

    NAME is a reproducer, or the path of a script with metadata; with none, the whole corpus. No
    stored run is used. Exits 1 on a stale claim.
    """
    if shell_command is not None:
        raise UsageError("A command states nothing to verify.", "Use `jaxrepro run --command`.")
    named = named_targets(names, None)
    chosen = select_configs(named or load_corpus(), (), tags, include, named_by_user=bool(named))
    targets = list({target.path: target for target, _ in chosen.chosen}.values())
    if sample:
        targets = rotating_sample(targets, sample, date.today())
    releases, verifications = load_table().releases, []
    for target in targets:
        configs = [config for owner, config in chosen.chosen if owner is target]
        verifications.append(Verification(target, checks_for(target, configs, releases)))
    (store := open_store(results)).check_writable()
    mention_shell_variables(targets)

    began, sweep = time.monotonic(), from_scratch([]).sweep
    with open_executor(store, jobs, scheduler) as executor:
        verify(verifications, overrides, lambda wanted: run_with_progress(executor, wanted, sweep))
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
