"""`jaxrepro releases`"""

from pathlib import Path

import click

from jaxrepro.cli.output import json_option, print_json, say
from jaxrepro.envs.releases.checkout import Checkout
from jaxrepro.envs.releases.refresh import refreshed
from jaxrepro.envs.releases.spec import select
from jaxrepro.envs.releases.table import load_table, save_table, writable_table
from jaxrepro.system.terminal import console, print_columns


@click.command("releases")
@click.option("--jax", "spec", metavar="SPEC", default="all", help="Only these releases.")
@click.option("--refresh", is_flag=True, help="First add new releases from the package index.")
@click.option(
    "--checkout",
    type=click.Path(path_type=Path),
    help="With --refresh: read XLA's pins from this clone of jax.",
)
@json_option
def command(spec: str, refresh: bool, checkout: Path | None, as_json: bool) -> None:
    """List the jax releases, each with the dependency pins of its day."""
    table = load_table()
    if refresh:
        before, table = table, refreshed(table, say, Checkout.open(checkout) if checkout else None)
        if table == before:
            say("The release table is up to date.")
        else:
            save_table(table, writable_table())
    releases = select(table, spec)
    if as_json:
        for release in releases:
            print_json({"jax": release.version, "jaxlib": release.jaxlib, **release.facts()})
        return
    rows = [
        [r.version, r.jaxlib, r.uploaded[:10], r.requires_python]
        + [r.pins.get(name, "") for name in ("numpy", "scipy")]
        for r in releases
    ]
    print_columns(console(), [["jax", "jaxlib", "released", "python", "numpy", "scipy"], *rows])
