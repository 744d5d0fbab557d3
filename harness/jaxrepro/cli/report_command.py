"""`jaxrepro report`"""

import gc
from pathlib import Path

import click

from jaxrepro.cli.output import json_option, open_history, print_json, results_option, say
from jaxrepro.envs.releases.table import load_table
from jaxrepro.system.errors import UsageError
from jaxrepro.system.serve import loopback_server
from jaxrepro.track.history.load import load_matrix
from jaxrepro.track.release_day.report import load_reports
from jaxrepro.track.site.build import write_site


@click.command("report")
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    default="site",
    show_default=True,
    metavar="DIR",
    help="Write the site to this folder.",
)
@click.option("--serve", is_flag=True, help="Then serve it on 127.0.0.1 until Ctrl-C.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    help="With --serve: listen on this port.  [default: 8000 if free]",
)
@results_option
@json_option
def command(out: Path, serve: bool, port: int | None, results: Path | None, as_json: bool) -> None:
    """Write the stored runs as a static site, which needs no network and no server."""
    store = open_history(results)
    if results and not store.folder.is_dir():
        raise UsageError(f"There is no store at {results}.", "Check the path given to --results.")
    gc.set_threshold(100_000)  # the runs hold no cycles, and looking takes a quarter of the time
    reports = load_reports(store, say).values()
    index = write_site(load_matrix(store, keep_examples=True), load_table(), out, reports)
    if as_json:
        print_json({"index": str(index)})
    else:
        click.echo(f"Wrote {index}")
    if serve:
        with loopback_server(out, port) as server:
            url = f"http://127.0.0.1:{server.server_port}/"
            say(f"Serving {url}" + (f" and {url}asv/" if (out / "asv").is_dir() else ""))
            try:
                server.serve_forever()
            except KeyboardInterrupt:
                say("Stopped.")
