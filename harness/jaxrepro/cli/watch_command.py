"""`jaxrepro watch`"""

from pathlib import Path

import click

from jaxrepro.claims.watch import Sitting, unseen_releases, worse_bugs, worse_timings
from jaxrepro.cli.output import json_option, open_history, print_json, results_option, say
from jaxrepro.cli.running import mention_shell_variables, named_targets
from jaxrepro.corpus.targets import load_corpus, load_timings
from jaxrepro.errors import Trouble, UsageError
from jaxrepro.history.load import load_matrix
from jaxrepro.releases.refresh import refreshed
from jaxrepro.releases.spec import select
from jaxrepro.releases.table import load_table, save_table, writable_table
from jaxrepro.reports.comparison import comparison_objects, print_comparison
from jaxrepro.reports.progress import run_with_progress
from jaxrepro.reports.terminal import console, plural
from jaxrepro.sweep.plan import select_configs
from jaxrepro.sweep.pool import Pool
from jaxrepro.sweep.resume import from_scratch


@click.command("watch")
@click.argument("names", metavar="[TARGET]...", nargs=-1)
@click.option("--jax", "spec", metavar="SPEC", help="Treat these as new.  [default: those not run]")
@click.option("--refresh/--no-refresh", default=True, help="First look for new releases.")
@results_option
@json_option
def command(
    names: tuple[str, ...], spec: str | None, refresh: bool, results: Path | None, as_json: bool
) -> int:
    """Run the corpus and the benchmarks on each new release, and on the one before it.

    Exits 1 on a new failure, a returned bug or a slowdown. A bug that goes is only reported.
    """
    named, table = named_targets(names, None), load_table()
    if refresh and (newer := refreshed(table, say)) != table:
        save_table(table := newer, writable_table())
    (store := open_history(results)).check_writable()
    releases = table.releases
    new = unseen_releases(load_matrix(store), releases) if spec is None else select(table, spec)
    if not new:
        say(f"Nothing is new: the newest release is {releases[-1].version}, and it has been run.")
        return 0
    if new[0] is releases[0]:
        raise UsageError(f"No release comes before {new[0].version}.", "Give --jax a later one.")
    targets = [t for t in named or (*load_corpus(), *load_timings()) if t.facts.uses_jax]
    mention_shell_variables(targets)

    pool, sweep, worse = Pool(store), from_scratch([]).sweep, 0
    chosen = select_configs(targets, named_by_user=bool(named)).chosen
    sitting = Sitting(chosen, releases, lambda jobs: run_with_progress(pool, jobs, sweep))
    for release in new:
        old = releases[releases.index(release) - 1]
        result = sitting.compare(old, release)
        worse += len(worse_bugs(result)) + len(worse_timings(result))
        if as_json:
            for change in comparison_objects(result):
                print_json({"old": old.version, "new": release.version, **change})
        else:
            print_comparison(console(), result, old.version, release.version)
    for trouble in dict.fromkeys(map(str, sitting.troubles)):
        say(f"jaxrepro: some runs did not happen. {trouble}")
    say(f"{plural(worse, 'thing')} got worse." if worse else "Nothing got worse.")
    return 1 if worse else Trouble.exit_status if sitting.troubles else 0
