"""Learn how long to wait for a run.

The first run that does not end gets the whole timeout, which tells a hang from a slowdown.
After that, a run that takes several times as long as the slowest pass is ended early.
"""

import math
from dataclasses import dataclass

from jaxrepro.endings import Outcome
from jaxrepro.runner.record import Record, timed_out

# Times the slowest pass: for a run among others, and for one that confirms a hang alone.
SUSPECT_AFTER, CONFIRM_AFTER = 3, 10
MARGIN_S = 2
SLOWDOWN, NOTICEABLE_S = 5, 10


@dataclass
class Patience:
    fastest: Record | None = None
    slowest: Record | None = None
    long_wait: Record | None = None
    cut_short: int = 0

    def learn(self, record: Record, whole_timeout_s: float) -> None:
        if record["outcome"] is Outcome.PASS:
            passes = [each for each in (self.fastest, self.slowest, record) if each]
            self.fastest, *_, self.slowest = sorted(passes * 2, key=lambda run: run["wall_s"])
        elif timed_out(record) and record["timeout_s"] < whole_timeout_s:
            self.cut_short += 1
        elif timed_out(record):
            self.long_wait = record

    def timeout_s(self, *, confirming: bool) -> float:
        if not (self.long_wait and self.slowest):
            return math.inf
        factor = CONFIRM_AFTER if confirming else SUSPECT_AFTER
        return math.ceil(factor * self.slowest["wall_s"] + MARGIN_S)

    def notes(self) -> list[str]:
        """Say which it was: a hang or a slowdown."""
        notes = []
        if self.cut_short and self.long_wait and self.slowest:
            notes.append(
                f"It is a hang, not a slowdown: on {self.long_wait['jax']} it had not ended after "
                f"{self.long_wait['timeout_s']:g} s, and no pass took over "
                f"{self.slowest['wall_s']:.1f} s. So {self.cut_short} later runs were ended early."
            )
        if self.fastest and self.slowest:
            fast, slow = (
                run["wall_s"] - run.get("starved_s", 0) for run in (self.fastest, self.slowest)
            )
            if slow > max(SLOWDOWN * fast, fast + NOTICEABLE_S):
                notes.append(
                    f"On {self.slowest['jax']} it is a slowdown, not a hang: it passed in "
                    f"{slow:.0f} s, against {fast:.1f} s on {self.fastest['jax']}. "
                    "`bisect --metric wall_s` follows that."
                )
        return notes
