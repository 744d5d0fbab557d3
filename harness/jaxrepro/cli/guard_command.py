"""`jaxrepro guard`"""

from typing import Any

import click

from jaxrepro.cli.output import print_json, say, say_notices
from jaxrepro.cli.running import (
    RunsSomething,
    one_installation_options,
    one_target,
    running_options,
)
from jaxrepro.diagnose.guard import GuardRequest, guard
from jaxrepro.guard.findings import ADVICE
from jaxrepro.programs.endings import Outcome
from jaxrepro.run.privacy.scrub import printable
from jaxrepro.run.record import describe
from jaxrepro.system.terminal import plural


@click.command("guard", cls=RunsSomething)
@click.argument("name", metavar="[TARGET] [-- ARGS]", required=False)
@one_installation_options
@click.option("--strict", is_flag=True, help="Raise at the first hazard.")
@running_options
def command(name: str | None, shell_command: str | None, as_json: bool, **flags: Any) -> int:
    """Run a script or test suite, and report the hazards behind JAX's hangs and crashes.

    They are JAX work inside a host callback, a fork after JAX has started, and daemon threads in
    JAX at exit. Exits 1 if there is one, or if the run fails. It is stored only with --results.
    """
    answer = guard(GuardRequest(target=one_target(name, shell_command), **flags), say_notices)
    record, sources = answer.record, answer.sources
    for finding, source in sources.items():
        if as_json:
            print_json({**finding._asdict(), "source": source, "advice": ADVICE[finding.rule]})
        else:
            click.echo(printable(f"{finding}\n    {source}"))
    if record["outcome"] != Outcome.PASS:
        say(f"The run ended in {describe(record)}; later hazards went unseen. {record['message']}")
    elif not answer.imported_jax:
        say("The run never imported jax.")
    say(f"{plural(len(sources), 'hazard')} found with jax {record['jax']}.")
    return int(bool(sources) or record["outcome"] not in (Outcome.PASS, Outcome.SKIP))
