"""End the program as soon as one phase of one line has been timed so many times."""

from __future__ import annotations

import ast
import os

from .. import ledger
from ..core import tell

_phase, _file, _line, _times = ast.literal_eval(os.environ["JAXREPRO_END_AFTER"])


def _end_if_measured(account: ledger.Account, count: float) -> None:
    if (account[0], *account[2][:2]) == (_phase, _file, _line) and count >= _times:
        tell(costs=ledger.statement())
        os._exit(0)


def start() -> None:
    ledger.after_a_span.append(_end_if_measured)
