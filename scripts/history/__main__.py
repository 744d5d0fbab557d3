"""`make history`. Each stage goes on from what results/history holds."""

import click

from jaxrepro.errors import JaxreproError
from jaxrepro.releases.spec import select
from jaxrepro.releases.table import load_table
from scripts.history import cures, sweep

STAGES = ("sweep", "steps", "cures")


@click.command
@click.argument("names", metavar="[WORKLOAD]...", nargs=-1)
@click.option("--jax", "spec", default="all", metavar="SPEC", help="The releases to sweep.")
@click.option("--stage", "stages", multiple=True, type=click.Choice(STAGES), default=STAGES)
def main(names: tuple[str, ...], spec: str, stages: tuple[str, ...]) -> None:
    """Measure what the workloads' history lacks, confirm its steps, and look for their cures."""
    if unknown := set(names) - {row.repro for row in sweep.workloads()}:
        raise click.UsageError(f"No workload is called {min(unknown)}. They are in timings/.")
    try:
        if "sweep" in stages:
            sweep.sweep([release.version for release in select(load_table(), spec)], names)
        if "steps" in stages:
            sweep.confirm_steps(names)
        if "cures" in stages:
            cures.find_cures(names)
    except JaxreproError as error:
        raise click.ClickException(str(error)) from None


if __name__ == "__main__":
    main()
