"""`jaxrepro check`"""

from pathlib import Path

import click

from jaxrepro.bisect.readings import failure_in, read_failure
from jaxrepro.bisect.search import Reading
from jaxrepro.cli.installations import one_installation, one_installation_options
from jaxrepro.cli.output import open_store, print_json, say
from jaxrepro.cli.running import RunsSomething, one_target, running_options
from jaxrepro.corpus.facts import Config
from jaxrepro.environments.project import BrokenProject
from jaxrepro.errors import Trouble
from jaxrepro.runner.job import Job, Overrides
from jaxrepro.runner.record import Record, describe
from jaxrepro.runner.run import run_job

CANNOT_TELL = 125
_STATUS = {Reading.GOOD: 0, Reading.BAD: 1, Reading.OTHER: CANNOT_TELL}
_WORDS = {Reading.GOOD: "good", Reading.BAD: "bad", Reading.OTHER: "cannot tell"}


def _read(record: Record, config: Config, signature: str | None) -> Reading:
    """With no signature, a reproducer is bad by a failure that it states, and a script by any."""
    stated = [known.matches(record["outcome"], record["kind"]) for known in config.expect]
    return read_failure(
        record, failure_in(record) if any(stated) or not stated else None, signature
    )


class _ForGitBisect(RunsSomething):
    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except (Trouble, BrokenProject) as trouble:
            say(f"cannot tell: {trouble}")  # git would read our usual 2 and 3 as "bad"
            return CANNOT_TELL


@click.command("check", cls=_ForGitBisect)
@click.argument("name", metavar="[TARGET] [-- ARGS]", required=False)
@one_installation_options
@click.option(
    "--signature", metavar="TEXT", help="Only a failure whose signature holds this is bad."
)
@click.option("--repeat", type=click.IntRange(1), default=1, help="Passes needed for good.")
@click.option("--invert", is_flag=True, help="Exit 0 for bad and 1 for good, as reducers want.")
@running_options
def command(
    name: str | None,
    python: str | None,
    version: str | None,
    config: str | None,
    signature: str | None,
    repeat: int,
    invert: bool,
    shell_command: str | None,
    overrides: Overrides,
    results: Path | None,
    as_json: bool,
) -> int:
    """Give the verdict as an exit status: 0 good, 1 bad, 125 cannot tell.

    For `git bisect run` and test-case reducers. It never uses stored runs, and stores its own only
    with --results.
    """
    target, chosen = one_target(name, shell_command, config)
    installation = one_installation(version, python, overrides)
    job = Job(target, installation if target.facts.uses_jax or python else None, chosen, overrides)
    for _ in range(repeat):
        record = run_job(job, on_build=lambda spec: say(f"installing {spec.title}"))
        if results:
            open_store(results).append(record)
        if (reading := _read(record, chosen, signature)) is not Reading.GOOD:
            break
    if as_json:
        print_json({**record, "verdict": _WORDS[reading]})
    else:
        detail = record["signature"] or f"{describe(record)} {record['message']}".strip()
        click.echo(f"{_WORDS[reading]}: {detail}")
    status = _STATUS[reading]
    return 1 - status if invert and status != CANNOT_TELL else status
