"""`make history`. Each stage goes on from what results/history holds."""

import click

from jaxrepro.envs.releases.spec import select
from jaxrepro.envs.releases.table import load_table
from jaxrepro.system.errors import JaxreproError
from scripts.history import cures, sweep

STAGES = ("sweep", "steps", "cures")


@click.command
@click.argument("names", metavar="[TIMING]...", nargs=-1)
@click.option("--jax", "spec", default="all", metavar="SPEC", help="The releases to sweep.")
@click.option("--stage", "stages", multiple=True, type=click.Choice(STAGES), default=STAGES)
@click.option("--again", is_flag=True, help="Also sweep the releases that have been timed.")
def main(names: tuple[str, ...], spec: str, stages: tuple[str, ...], again: bool) -> None:
    """Measure what the timings' history lacks, confirm its steps, and look for their cures."""
    if unknown := set(names) - {row.repro for row in sweep.timings()}:
        raise click.UsageError(f"No timing is called {min(unknown)}. They are in timings/.")
    try:
        if "sweep" in stages:
            sweep.sweep(
                [release.version for release in select(load_table(), spec)], names, again=again
            )
        if "steps" in stages:
            sweep.confirm_steps(names)
        if "cures" in stages:
            cures.find_cures(names)
    except JaxreproError as error:
        raise click.ClickException(str(error)) from None


if __name__ == "__main__":
    main()
