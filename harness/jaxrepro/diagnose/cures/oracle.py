"""Read a run with a workaround. A good one counts only if the workaround was in force."""

from collections.abc import Sequence
from dataclasses import dataclass

from jaxrepro.diagnose.cures.workarounds import Workaround
from jaxrepro.programs.endings import Outcome
from jaxrepro.search.oracles.base import Oracle, Result
from jaxrepro.search.strategies.base import Reading
from jaxrepro.system.errors import JaxreproError


@dataclass
class Cure(Oracle[Reading]):
    oracles: Sequence[Oracle[Reading]]  # for each candidate, what reads its runs
    workarounds: Sequence[Workaround]

    def why_it_did_not_take(self, candidate: int, result: Result) -> str | None:
        if isinstance(result, JaxreproError):
            return result.cause
        if result["outcome"] is Outcome.SKIP:
            return result["message"]
        workaround = self.workarounds[candidate]
        flag = workaround.xla_flag.lstrip("-").partition("=")[0]
        if flag and flag in result["message"]:
            return result["message"].partition("\n")[0]
        ours = {*workaround.env, *workaround.option, *["XLA_FLAGS"] * bool(workaround.xla_flag)}
        if undone := ours.intersection(result.get("undone", ())):
            return f"the script itself changed {', '.join(sorted(undone))}"
        needs_jax = workaround.option or workaround.xla_flag
        return "it never imported jax" if needs_jax and not result["settings"]["options"] else None

    def read(self, candidate: int, result: Result) -> Reading:
        did_not_take = self.why_it_did_not_take(candidate, result)
        return Reading.OTHER if did_not_take else self.oracles[candidate].read(candidate, result)
