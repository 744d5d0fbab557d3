"""Before the user's program first runs, say what cannot be undone, and ask if files are at risk."""

from collections.abc import Sequence
from pathlib import Path

from jaxrepro.programs.targets import Target
from jaxrepro.run.executors.executor import Notice
from jaxrepro.run.job import Overrides
from jaxrepro.run.requests.request import Listener
from jaxrepro.system.errors import UsageError
from jaxrepro.system.processes.protection import NOT_PROTECTED, protection_in


class NeedsConsent(UsageError):
    """A search would run the program many times where its files cannot all be protected."""


def _are_files_at_risk(target: Target, overrides: Overrides) -> bool:
    if overrides.in_place or (target.is_ours and not overrides.is_unvetted):
        return False
    folder = target.path.parent.resolve() if target.is_notebook and target.path else Path.cwd()
    return not protection_in(target.folder or folder).is_whole


def before_a_run(targets: Sequence[Target], overrides: Overrides, listen: Listener) -> None:
    if any(_are_files_at_risk(target, overrides) for target in targets):
        listen(Notice(NOT_PROTECTED))


def before_a_search(
    target: Target, overrides: Overrides, listen: Listener, *, cuts_it_down: bool = False
) -> None:
    if target.is_ours and not overrides.is_unvetted:
        return
    often = f"{target.name} will run many times"
    if cuts_it_down:
        often += ", with lines cut out, which can make it delete what it never did"
    if _are_files_at_risk(target, overrides) and not overrides.accepts_risk:
        raise NeedsConsent(
            f"{often}. {NOT_PROTECTED}",
            "Run it at a terminal and answer yes, or add --in-place to run on your real files. "
            "`jaxrepro doctor` says what this machine lacks.",
        )
    files = "It changes your real files, and what" if overrides.in_place else "What"
    listen(Notice(f"{often}. {files} it writes over the network cannot be undone."))
