"""Where the plugin reaches into asv. Each patch stands for an extension point that asv lacks."""

import functools
import math
from argparse import Namespace
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from asv import _stats, runner, util
from asv.commands import Command, compare, find, preview, run
from asv.console import log
from asv.graph import Graph
from asv.machine import Machine
from asv.plugins.regressions import Regressions

from jaxrepro.search.stats.ratios import Spread
from jaxrepro.system.errors import JaxreproError, Trouble, UsageError
from jaxrepro.system.machine import this_machine
from jaxrepro.system.serve import loopback_server
from jaxrepro.track.asv_plugin.environment import HarnessEnvironment
from jaxrepro.track.asv_plugin.estimate import HISTORY, releases
from jaxrepro.track.asv_plugin.export import asv_machine, export
from jaxrepro.track.asv_plugin.measure import measure, not_asked_for
from jaxrepro.track.asv_plugin.offline import use_local_assets
from jaxrepro.track.asv_plugin.publishing import detect_steps, process_regression, show_the_history
from jaxrepro.track.asv_plugin.repo import ReleaseRepo
from jaxrepro.track.asv_plugin.series import history
from jaxrepro.track.asv_plugin.site import make_readable
from jaxrepro.track.history.series import has_moved

_stock_unroll = compare.unroll_result
_stock_is_different = _stats.is_different


def _load_machine(machine_name: str | None = None, **_: Any) -> Any:
    """Give asv this machine without a prompt, and never under the host's name."""
    if machine_name not in (None, this_machine()["id"]):
        raise UsageError(
            f"Runs made here belong to machine {this_machine()['id']}, not {machine_name}.",
            "Leave out --machine.",
        )
    return asv_machine(this_machine())


def _run_benchmarks(benchmarks: Any, env: Any, *, results: Any, keep: bool, **options: Any) -> Any:
    if not isinstance(env, HarnessEnvironment):
        raise UsageError("These benchmarks run on releases.", "Leave out --python and -E.")
    if left_out := not_asked_for(benchmarks):
        log.info(f"Leaving out {len(left_out)} opt-in benchmarks; ASV_INCLUDE=slow adds the slow.")
        for _ in left_out:
            log.step()
    benchmarks, env.commit = benchmarks.filter_out(left_out), results.commit_hash
    release, quick = ReleaseRepo().release(env.commit), options.get("quick", False)
    unbuilt = measure(benchmarks, release, quick=quick, keep=keep)
    if unbuilt:
        runner.skip_benchmarks(benchmarks.filter_out(set(benchmarks) - unbuilt), env, results)
    options |= {"record_samples": True, "append_samples": False, "launch_method": "spawn"}
    return runner.run_benchmarks(benchmarks.filter_out(unbuilt), env, results=results, **options)


def _run_for_find(benchmarks: Any, env: Any, **options: Any) -> Any:
    """find steps over None, but bisects on NaN and then names the wrong release."""
    results = _run_benchmarks(benchmarks, env, **options)
    values = results.get_result_value
    results.get_result_value = lambda *key: [
        None if value is None or math.isnan(value) else value for value in values(*key)
    ]
    return results


def _unroll_without_passed(name: str, *rest: Any) -> Iterator[Any]:
    """Leave `track_passed` out of asv's comparisons.

    asv takes more for worse, and would call a fix a regression. The other shares say it all.
    """
    return iter(()) if name.endswith(".track_passed") else _stock_unroll(name, *rest)


def _is_different(one: list[float] | None, other: list[float] | None, *stats: Any) -> bool:
    """Test for a change as we do. asv cannot tell three samples from three, even at 150 times."""
    if _stock_is_different(one, other, *stats):
        return True
    return bool(one and other and has_moved(one, other, Spread.pooled([one, other])))


def _choose_what_to_compare(conf: Any, args: Namespace) -> None:
    """Compare this machine's runs if it has both releases, and else the history."""
    repo, here = ReleaseRepo(), this_machine()["id"]
    ends = [repo.release(name).version for name in (args.revision1, args.revision2)]
    args.machine = args.machine or (here if history().has_run(ends, here) else HISTORY)
    if args.machine == HISTORY:
        show_the_history(conf, ends)


def _create_server(handler: object, port: int = 0) -> tuple[Any, str]:
    server = loopback_server(Path.cwd(), port or None)
    return server, f"http://127.0.0.1:{server.server_port}/"


def _before(name: str, conf: Any, args: Namespace) -> None:
    export(conf)
    keep = not (getattr(args, "dry_run", False) or getattr(args, "skip_save", False))
    run.run_benchmarks = functools.partial(_run_benchmarks, keep=keep)
    find.run_benchmarks = functools.partial(_run_for_find, keep=keep)
    if name == "Run" and args.range not in (None, "NEW", "EXISTING"):
        if not args.range.startswith("HASHFILE:"):
            spec = "all" if args.range in ("ALL", "TAGS") else args.range
            args.range = ReleaseRepo().get_hashes_from_range(spec)[::-1]
    elif name == "Compare":
        _choose_what_to_compare(conf, args)
    elif name == "Publish":
        show_the_history(conf, releases())
    elif name == "Preview" and not Path(args.html_dir or conf.html_dir).is_dir():
        raise UsageError("There is no published site yet.", "Run `asv publish` first.")


def _after_publish(site: Path) -> None:
    make_readable(site)
    try:
        use_local_assets(site)
    except Trouble as trouble:
        log.warning(f"The site will need a network to load. {trouble}")


def _wrapped(name: str, stock: Callable[..., Any]) -> Callable[..., Any]:
    def command(conf: Any, args: Namespace, **options: Any) -> Any:
        try:
            _before(name, conf, args)
            status = stock(conf, args, **options)
            if name == "Publish":
                _after_publish(Path(conf.html_dir))
        except JaxreproError as error:
            raise util.UserError(str(error)) from None
        except KeyboardInterrupt:
            raise util.UserError("Interrupted. Finished runs are stored.") from None
        return status

    return command


def setup() -> None:
    """Install our patches. asv calls this once it has read asv.conf.json, before the command."""
    Machine.load = staticmethod(_load_machine)
    compare.unroll_result = _unroll_without_passed
    _stats.is_different = _is_different
    Graph.detect_steps = detect_steps
    Regressions._process_regression = staticmethod(process_regression)
    preview.create_httpd = _create_server
    for command in util.iter_subclasses(Command):
        command.run_from_conf_args = staticmethod(
            _wrapped(command.__name__, command.run_from_conf_args)
        )
