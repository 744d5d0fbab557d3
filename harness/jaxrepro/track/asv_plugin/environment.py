"""asv's environment. The harness builds the real ones, when a job first needs one."""

import json
import sys
from pathlib import Path
from typing import Any

from asv import util
from asv.environment import Environment
from asv_runner.discovery import list_benchmarks

from jaxrepro.envs.releases.table import PINNED_PYTHON
from jaxrepro.system.machine import this_machine
from jaxrepro.track.asv_plugin.repo import version_of
from jaxrepro.track.asv_plugin.series import all_tracked

NAME = "jaxrepro"


class HarnessEnvironment(Environment):  # type: ignore[misc]
    tool_name = NAME
    name = NAME
    matches_python_fallback = False
    # Set before each release's benchmarks. install_project cannot: `-j` calls it in a worker.
    commit = ""

    def __init__(self, conf: Any, python: str, requirements: Any, tagged_env_vars: Any) -> None:
        self._requirements = requirements  # the base class reads it before it sets it
        super().__init__(conf, PINNED_PYTHON, requirements, tagged_env_vars)

    def create(self) -> None:
        """Nothing of asv's own is needed."""

    def install_project(self, conf: Any, repo: Any, commit_hash: str) -> None:
        repo.release(commit_hash)

    def run(self, args: list[str], **kwargs: Any) -> Any:
        """Answer asv's runner script here where we can: a process for each of hundreds of
        values would cost more than the runs behind them."""
        _, action, *rest = args
        if action == "discover":
            with open(rest[1], "w") as listing:
                list_benchmarks(rest[0], listing)
            return ""
        if action == "run" and (series := all_tracked().get(rest[1])):
            value = series.value(version_of(self.commit), this_machine()["id"])
            Path(rest[4]).write_text(json.dumps(value))
            return "", "", 0
        kwargs["env"] = {**kwargs.get("env", {}), "ASV_COMMIT": self.commit}
        return util.check_output([sys.executable, *args], **kwargs)
