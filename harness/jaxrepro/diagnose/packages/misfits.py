"""Look up a failing run's libraries in the table of versions that work together."""

from collections.abc import Sequence

from jaxrepro.envs.libraries.fits import load_fits
from jaxrepro.envs.projects.uses import likely_package
from jaxrepro.run.record import Record


def misfits_in(runs: Sequence[Record]) -> dict[str, str]:
    """Give each module that the runs import and that does not go with their jax, with why."""
    misfits = load_fits().misfits(runs[0]["packages"]) if runs else {}
    modules = sorted({module for run in runs for module in run.get("imports", ())})
    return {m: misfits[likely_package(m)] for m in modules if likely_package(m) in misfits}


def suspects_by_fit(runs: Sequence[Record]) -> list[str]:
    return list(misfits_in(runs))
