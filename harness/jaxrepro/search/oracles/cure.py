"""Read a run with a workaround. A pass counts only if the workaround was in force."""

from collections.abc import Sequence
from dataclasses import dataclass

from jaxrepro.endings import Outcome
from jaxrepro.errors import JaxreproError
from jaxrepro.search.axes.workarounds import Workaround
from jaxrepro.search.oracles.base import Result
from jaxrepro.search.oracles.failure import ThisFailure
from jaxrepro.search.strategies.base import Reading


@dataclass
class Cure(ThisFailure):
    workarounds: Sequence[Workaround] = ()

    def why_it_did_not_take(self, candidate: int, result: Result) -> str | None:
        if isinstance(result, JaxreproError):
            return result.cause
        if result["outcome"] is Outcome.SKIP:
            return result["message"]
        workaround = self.workarounds[candidate]
        ours = {*workaround.env, *workaround.option, *["XLA_FLAGS"] * bool(workaround.xla_flag)}
        if undone := ours.intersection(result.get("undone", ())):
            return f"the script itself changed {', '.join(sorted(undone))}"
        return None if workaround.env or result["settings"]["options"] else "it never imported jax"

    def read(self, candidate: int, result: Result) -> Reading:
        did_not_take = self.why_it_did_not_take(candidate, result)
        return Reading.OTHER if did_not_take else super().read(candidate, result)
