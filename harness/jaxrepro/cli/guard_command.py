"""`jaxrepro guard`"""

from dataclasses import replace
from pathlib import Path

import click

from jaxrepro.cli.installations import one_installation, one_installation_options
from jaxrepro.cli.output import open_store, print_json, say
from jaxrepro.cli.running import RunsSomething, one_target, running_options
from jaxrepro.endings import Outcome
from jaxrepro.errors import Trouble
from jaxrepro.guard.findings import ADVICE, Finding
from jaxrepro.reports.terminal import plural
from jaxrepro.runner.hook import ProcessLog, imported_jax
from jaxrepro.runner.job import Job, Overrides
from jaxrepro.runner.probe import Probe
from jaxrepro.runner.record import describe
from jaxrepro.runner.run import run_job
from jaxrepro.runner.scrub import printable


@click.command("guard", cls=RunsSomething)
@click.argument("name", metavar="[TARGET] [-- ARGS]", required=False)
@one_installation_options
@click.option("--strict", is_flag=True, help="Raise at the first hazard.")
@running_options
def command(
    name: str | None,
    python: str | None,
    version: str | None,
    config: str | None,
    strict: bool,
    shell_command: str | None,
    overrides: Overrides,
    results: Path | None,
    as_json: bool,
) -> int:
    """Run a script or test suite, and report the hazards behind JAX's hangs and crashes.

    They are JAX work inside a host callback, a fork after JAX has started, and daemon threads in
    JAX at exit. Exits 1 if there is one, or if the run fails. It is stored only with --results.
    """
    target, chosen = one_target(name, shell_command, config)
    logs: list[ProcessLog] = []
    guarded = replace(
        overrides, env=overrides.env | {"JAXREPRO_GUARD": "strict" if strict else "on"}
    )
    job = Job(target, one_installation(version, python, overrides), chosen, guarded)
    record = run_job(
        job, on_build=lambda spec: say(f"installing {spec.title}"), probe=Probe(on_logs=logs.extend)
    )
    if results:
        open_store(results).append(record)
    if problem := next(
        (log.facts["cannot_guard"] for log in logs if "cannot_guard" in log.facts), None
    ):
        raise Trouble(
            f"Nothing was checked: {problem}.", "Try a release from 0.4.18 on with --jax."
        )

    told = (value for log in logs for key, value in log.facts.items() if key.startswith("finding"))
    sources = {Finding(file, line, rule): source for file, line, rule, source in told}
    for finding, source in sources.items():
        if as_json:
            print_json({**finding._asdict(), "source": source, "advice": ADVICE[finding.rule]})
        else:
            click.echo(printable(f"{finding}\n    {source}"))
    if record["outcome"] != Outcome.PASS:
        say(f"The run ended in {describe(record)}; later hazards went unseen. {record['message']}")
    elif not imported_jax(logs):
        say("The run never imported jax.")
    say(f"{plural(len(sources), 'hazard')} found with jax {record['jax']}.")
    return int(bool(sources) or record["outcome"] not in (Outcome.PASS, Outcome.SKIP))
