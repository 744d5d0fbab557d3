"""A triage's finding as text for the terminal."""

import click

from jaxrepro.diagnose.triage.case import Case
from jaxrepro.diagnose.triage.words import sections
from jaxrepro.run.privacy.scrub import printable


def finding_text(case: Case) -> str:
    return "\n".join(
        "\n  ".join([click.style(title, bold=True), *map(printable, lines)])
        for title, lines in sections(case)
    )
