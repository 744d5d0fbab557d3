"""`jaxrepro envs`"""

import shutil
from datetime import datetime

import click

from jaxrepro.cli.output import json_option, print_json, say
from jaxrepro.envs.cache import cached, disk_use, prune, size_limit
from jaxrepro.envs.libraries.source import sources_dir
from jaxrepro.run import output_cache
from jaxrepro.system import paths
from jaxrepro.system.errors import UsageError
from jaxrepro.system.terminal import console, plural, print_columns
from jaxrepro.system.units import MIB, format_size, parse_size


@click.command("envs")
@click.option(
    "--prune", "pruning", is_flag=True, help="Remove what runs wrote, and idle environments."
)
@click.option("--keep", metavar="SIZE", help="With --prune: keep the most recent that fit in this.")
@json_option
def command(pruning: bool, keep: str | None, as_json: bool) -> None:
    """List or prune the cached environments.

    JAXREPRO_CACHE moves the cache, and JAXREPRO_CACHE_LIMIT sets its size limit.
    """
    limit = size_limit()
    if keep is not None and not pruning:
        raise UsageError("--keep only has a meaning with --prune.", "Add --prune.")
    if pruning:
        removed = prune(0 if keep is None else parse_size(keep))
        output_cache.prune(0)
        for folder in (paths.bytecode_dir(), sources_dir()):
            shutil.rmtree(folder, ignore_errors=True)
        say(f"Removed {plural(len(removed), 'environment')}.")
    environments = cached()
    rows = []
    for each in environments:
        used = datetime.fromtimestamp(each.last_used).astimezone().isoformat(" ", "minutes")
        rows.append(
            [each.name, each.title, format_size(each.size), "in use" if each.in_use else used]
        )
        if as_json:
            place = {"name": each.name, "title": each.title, "path": str(each.path)}
            print_json(
                {**place, "size_mb": each.size // MIB, "last_used": used, "in_use": each.in_use}
            )
    if as_json:
        return
    if rows:
        print_columns(console(), [["name", "holds", "size", "last used"], *rows])
    click.echo(
        f"{plural(len(environments), 'environment')} in {paths.cache_dir()}: "
        f"{format_size(disk_use())} on disk, limit {format_size(limit)}."
    )
