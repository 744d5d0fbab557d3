"""`compare --measure`: time two releases now, in turns."""

from dataclasses import dataclass

from jaxrepro.envs.releases.spec import find_release
from jaxrepro.envs.releases.table import load_table
from jaxrepro.programs.targets import Target, load_timings
from jaxrepro.run.job import Installation, Job, Overrides
from jaxrepro.run.requests.consent import before_a_search
from jaxrepro.run.requests.moved_packages import reporting_moved_packages
from jaxrepro.run.requests.request import Listener, Request, saying_to
from jaxrepro.run.requests.sides import names_a_release, open_sides
from jaxrepro.run.requests.starting_point import Say, carrying
from jaxrepro.run.sweep.plan import select_configs
from jaxrepro.search.driver import Driver
from jaxrepro.system.errors import CannotRun, UsageError
from jaxrepro.track.history.compare import Comparison
from jaxrepro.track.in_turns import DEFAULT_MAX_TIME_S, measure_in_turns


@dataclass(frozen=True, kw_only=True)
class MeasureRequest(Request):
    sides: tuple[str, str]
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


def _installations(
    request: MeasureRequest, say: Say
) -> tuple[Installation, Installation, dict[int, Overrides]]:
    """Give the two sides, and by the id of each named target, what it takes along."""
    targets, overrides = request.targets, request.overrides
    if all(map(names_a_release, request.sides)):
        old, new = (find_release(load_table(), side) for side in request.sides)
        return old, new, {id(target): carrying(target, overrides, say) for target in targets}
    if len(targets) != 1:
        raise UsageError(
            "Two environments or files are compared by timing one program in them.",
            "Name that program, or give two releases.",
        )
    first, second = open_sides(Job(targets[0], None, overrides=overrides), *request.sides, say)
    assert first.installation and second.installation
    return first.installation, second.installation, {id(targets[0]): second.overrides}


def measure(request: MeasureRequest, listen: Listener) -> tuple[Comparison, tuple[str, str]]:
    """Time the sides now. Gives the comparison, and the names of the sides."""
    chosen = select_configs(
        request.targets or load_timings(),
        request.configs,
        request.tags,
        request.include,
        named_by_user=bool(request.targets),
    ).chosen
    for target in request.targets:
        before_a_search(target, request.overrides, listen)
    old, new, own = _installations(request, saying_to(listen))
    with request.executor(request.writable_store(listen)) as executor:
        driver = Driver(executor, reporting_moved_packages(listen), tolerated=(CannotRun,))
        result = measure_in_turns(
            driver,
            chosen,
            (old, new),
            lambda each: own.get(id(each), request.overrides),
            request.max_time,
        )
    return result, (old.label, new.label)
