"""Print causes, and what else became of the tests."""

from collections.abc import Sequence

from rich.console import Console

from jaxrepro.diagnose.suites.cause import Cause
from jaxrepro.diagnose.suites.suite import Tally
from jaxrepro.diagnose.suites.words import cause_lines, headline, tally_lines, tally_summary
from jaxrepro.run.privacy.scrub import printable


def print_causes(out: Console, causes: Sequence[Cause]) -> None:
    for is_fixed, heading, style in (
        (False, "What breaks", "red"),
        (True, "What is fixed", "green"),
    ):
        some = [cause for cause in causes if cause.is_fixed == is_fixed]
        for number, cause in enumerate(some, 1):
            if number == 1:
                out.print(heading, style=f"bold {style}")
            out.print(f"{number}. {headline(cause)}", style="bold")
            for line in cause_lines(cause):
                out.print(f"   {printable(line)}")
            out.print()


def print_tallies(out: Console, tallies: Sequence[Tally]) -> None:
    for tally in tallies:
        out.print(f"{tally.suite + ': ' if tally.suite else ''}{tally_summary(tally)}.")
        for line in tally_lines(tally):
            out.print(f"   {printable(line)}")
