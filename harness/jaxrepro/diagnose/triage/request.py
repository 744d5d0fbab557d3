"""What a triage is asked."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from jaxrepro.diagnose.one_target import OneTargetRequest
from jaxrepro.envs.releases.spec import select
from jaxrepro.envs.releases.table import load_table
from jaxrepro.run.requests.sides import is_a_list, names_a_release
from jaxrepro.system.errors import UsageError

DEFAULT_MAX_TIME_S = 900


@dataclass(frozen=True, kw_only=True)
class TriageRequest(OneTargetRequest):
    repeat: int | None = None
    releases: str = "all"
    workarounds: bool = True
    checkout: Path | None = None
    max_time: float = DEFAULT_MAX_TIME_S
    fresh: bool = False
    every_break: bool = True
    dumps: Path | None = None  # with it, one more run writes its HLO there, for the archive

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.good is None and self.tolerance is not None:
            raise UsageError(
                "--tolerance is for a comparison, which needs both --good and --bad.",
                "Name the release or the environment in which it worked with --good.",
            )

    def spelled_out(self) -> Self:
        """Give the same request with its sides named, where a range or the script implies them."""
        request, table = self, load_table()
        if self.version and is_a_list(self.version):
            if self.releases != "all":
                raise UsageError("--jax and --releases both give a range.", "Use one of them.")
            newest = select(table, self.version)[-1].version
            request = replace(self, version=newest, releases=self.version)
        # A reproducer of a cost passes, so it takes its control to show it.
        config, bad = self.chosen_config, self.bad_side
        is_on_releases = bad is None or is_a_list(bad) or names_a_release(bad)
        if self.target.is_ours and config.costs and self.good is None and is_on_releases:
            for release in reversed(select(table, bad or "all")):
                for cost in config.costs_on(release.version):
                    return replace(request, version=None, good=cost.control, bad=release.version)
        return request
