"""`make fits`. It goes on from what results/history/libraries.json holds."""

import click

from jaxrepro.envs.libraries.fits import load_fits, save_fits, table_path
from jaxrepro.envs.libraries.library import known_libraries
from jaxrepro.envs.releases.index import uploads
from jaxrepro.envs.releases.spec import select
from jaxrepro.envs.releases.table import load_table
from jaxrepro.run.executors.pool import Pool
from jaxrepro.run.progress import RunLog
from jaxrepro.search.driver import Driver
from jaxrepro.search.plans import follow
from jaxrepro.system.errors import JaxreproError
from jaxrepro.system.processes.scratch import scratch_folder
from jaxrepro.track.release_day.fitting import Fitting, small_job


@click.command
@click.argument("names", metavar="[LIBRARY]...", nargs=-1)
@click.option("--jax", "spec", default="0.4.30..", metavar="SPEC", help="The releases to measure.")
def main(names: tuple[str, ...], spec: str) -> None:
    """Measure which versions of each library work with each release."""
    known = known_libraries()
    if unknown := set(names) - known.keys():
        raise click.UsageError(f"No library is called {min(unknown)}. Known: {', '.join(known)}.")
    try:
        fits, releases = load_fits(), select(load_table(), spec)
        with scratch_folder() as folder, RunLog(judged=False) as log:
            fittings = (
                Fitting(known[name], uploads(name), small_job(known[name], folder))
                for name in names or known
            )
            plans = [
                each.measure(releases, fits, lambda: save_fits(fits, table_path()))
                for each in fittings
            ]
            follow(Driver(Pool(None), log), plans)
    except JaxreproError as error:
        raise click.ClickException(str(error)) from None


if __name__ == "__main__":
    main()
