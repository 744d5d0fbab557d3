"""Begin to look below an edge while the search for it still runs, so that no core idles."""

import contextlib
from dataclasses import dataclass, field, replace
from typing import Any

from jaxrepro.culprits.mixtures import End, Mixtures
from jaxrepro.environments.spec import moves_with_jax
from jaxrepro.errors import CannotRun
from jaxrepro.search.doubts import is_inner_hang
from jaxrepro.search.driver import Driver
from jaxrepro.search.search import Search
from jaxrepro.search.strategies.edges import Edges

LIKELY = 0.5


@dataclass
class LookAhead:
    """Call it after each result. It starts the run that `name_packages` would make first."""

    driver: Driver
    search: Search[Any]
    _begun: set[int] = field(default_factory=set)

    def __call__(self) -> None:
        search = self.search
        # A failure of that run is not confirmed alone, so company must be unable to cause one.
        if not (
            isinstance(search.strategy, Edges) and any(map(is_inner_hang, search.followed_failures))
        ):
            return
        for edge in replace(search.strategy.result(), confidence=LIKELY).edges():
            old, new = edge.before, edge.before + 1
            has_run = search.records(old) and search.records(new)
            if edge.after == new and has_run and old not in self._begun:
                self._begun.add(old)
                with contextlib.suppress(CannotRun):  # `name_packages` will report it
                    self._move_only_jax(old, new)

    def _move_only_jax(self, old: int, new: int) -> None:
        jobs = self.search.axis[old], self.search.axis[new]
        mixtures = Mixtures(*map(End.of, jobs))
        moved = mixtures.ties.closed(filter(moves_with_jax, mixtures.changed))
        if moved and moved != set(mixtures.changed):
            self.driver.run_beside(replace(jobs[0], installation=mixtures.build(moved)))
