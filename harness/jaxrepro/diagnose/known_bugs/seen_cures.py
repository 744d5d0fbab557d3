"""The releases on which a reproducer's workarounds were seen to work, by the reference results."""

import statistics
from collections import defaultdict
from collections.abc import Sequence

from jaxrepro.programs.endings import Outcome
from jaxrepro.programs.facts import Config, Cost
from jaxrepro.programs.targets import Target
from jaxrepro.run.record import Record, values_of
from jaxrepro.run.store.currency import CurrentRuns
from jaxrepro.run.store.files import Store
from jaxrepro.system import paths


class SeenCures:
    def __init__(self, target: Target) -> None:
        configs = target.facts.configs
        self._cases = [config for config in configs if config.role == "case"]
        self._workarounds = [config for config in configs if config.role == "workaround"]
        self._runs = defaultdict[tuple[str, str | None], list[Record]](list)
        current = {config.name: CurrentRuns(target, config) for config in configs}
        history = Store(paths.reference_results_dir()).history
        for run in history.records([target.name]) if self._workarounds else ():
            counts = not run["variant"] and run["outcome"] != Outcome.SKIP
            if counts and run["config"] in current and run in current[run["config"]]:
                self._runs[run["config"], run["jax"]].append(run)

    def on(self, jax: str | None) -> list[Config]:
        """List the workarounds that passed on this release, without its slowdown or memory."""
        return [config for config in self._workarounds if self._has_worked(config, jax)]

    def _has_worked(self, workaround: Config, jax: str | None) -> bool:
        runs = self._runs[workaround.name, jax]
        if workaround.is_bad_on(jax) or {run["outcome"] for run in runs} != {Outcome.PASS}:
            return False
        costs = ((case, cost) for case in self._cases for cost in case.costs_on(jax))
        return all(self._is_cheap(runs, case, cost) for case, cost in costs)

    def _is_cheap(self, runs: Sequence[Record], case: Config, cost: Cost) -> bool:
        ratios = [
            values_of(run)[cost.metric] / values_of(control)[cost.metric]
            for run in runs
            for control in self._runs[case.name, cost.control]
            if control["machine"]["id"] == run["machine"]["id"]
            and all(values_of(each).get(cost.metric) for each in (run, control))
        ]
        return bool(ratios) and statistics.median(ratios) < cost.ratio
