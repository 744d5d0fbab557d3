"""`compare --measure`: time two releases now, in turns."""

from dataclasses import dataclass

from jaxrepro.corpus.targets import Target, load_timings
from jaxrepro.errors import CannotRun, UsageError
from jaxrepro.history.compare import Comparison
from jaxrepro.releases.table import Build
from jaxrepro.search.driver import Driver
from jaxrepro.sweep.plan import select_configs
from jaxrepro.upgrade.timings import DEFAULT_MAX_TIME_S, measure_in_turns
from jaxrepro.workflows.moved import reporting_moved_packages
from jaxrepro.workflows.request import Listener, Request, saying_to
from jaxrepro.workflows.starting_point import carrying


@dataclass(frozen=True, kw_only=True)
class MeasureRequest(Request):
    ends: tuple[Build, Build]
    targets: list[Target]  # with none, the timings
    configs: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    include: tuple[str, ...] = ()
    max_time: float = DEFAULT_MAX_TIME_S

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.overrides.args and not self.targets:
            raise UsageError(
                "There are arguments after `--`, but no script.", "Name it before `--`."
            )
        if not self.max_time >= 0:
            raise UsageError(
                f"--max-time {self.max_time:g} is out of range.", "Give 0 or more seconds."
            )
        for target in self.targets:
            if not target.facts.uses_jax:
                raise UsageError(f"{target.name} runs without jax.", "Use `jaxrepro time`.")


def measure(request: MeasureRequest, listen: Listener) -> Comparison:
    chosen = select_configs(
        request.targets or load_timings(),
        request.configs,
        request.tags,
        request.include,
        named_by_user=bool(request.targets),
    ).chosen
    overrides = request.overrides
    if len(request.targets) == 1:
        overrides = carrying(request.targets[0], overrides, saying_to(listen))
    with request.executor(request.writable_store(listen)) as executor:
        driver = Driver(executor, reporting_moved_packages(listen), tolerated=(CannotRun,))
        return measure_in_turns(driver, chosen, request.ends, overrides, request.max_time)
