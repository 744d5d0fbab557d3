"""The run record. docs/results.md describes each field."""

from typing import NotRequired, TypedDict

from jaxrepro.corpus.facts import OptionValue
from jaxrepro.endings import Outcome
from jaxrepro.machine import Machine
from jaxrepro.verdict.native import NativeStack
from jaxrepro.verdict.samples import Activity
from jaxrepro.verdict.stacks import Frame, Stack

FORMAT = 1
NO_JAX = "no jax"  # stands for the release of a run that has none
BUILT_IN_METRICS = ("wall_s", "cpu_s", "peak_rss_mb")


class Settings(TypedDict):
    env: dict[str, str]
    options: dict[str, OptionValue]
    args: list[str]
    flags: list[str]  # what the command line added to the stated configuration


class Cost(TypedDict):
    """The time, and the growth of peak memory, in one phase at one line."""

    phase: str  # import, trace, compile, run, python, or other: running and Python together
    function: str
    file: str
    line: int
    seconds: float
    cpu_s: float
    mb: float
    count: int  # of compiles, or of timed calls


class Record(TypedDict):
    format: int
    id: str
    repro: str
    config: str
    variant: str
    jax: str | None
    jaxlib: str | None
    outcome: Outcome
    kind: str | None
    signature: str | None
    message: str
    wall_s: float
    cpu_s: float
    peak_rss_mb: float
    metrics: dict[str, float]
    status: int | None
    notes: list[str]
    started: str
    origin: str
    target: str
    fingerprint: str
    recipe: str
    key: str
    alone: bool
    timeout_s: float
    memory_mb: int
    settings: Settings
    python: str | None
    packages: dict[str, str]
    machine: Machine
    stacks: list[Stack]
    output: str
    starved_s: NotRequired[float]
    imports: NotRequired[list[str]]  # top-level modules, but for the standard library's
    tests: NotRequired[list[str]]  # pytest's, that hung, crashed or failed
    stuck_at: NotRequired[Frame]  # the user's line at which a hang stands still
    advancing: NotRequired[bool]  # it still was, when the timeout ended it
    undone: NotRequired[list[str]]  # the variables and options that the script set otherwise
    sweep: NotRequired[str]
    sitting: NotRequired[str]  # shared by the runs that were timed in turns with it
    solo: NotRequired[bool]  # its search ran nothing beside it
    suspected: NotRequired[bool]  # a hang that its search ended early, so it may only be slow
    native: NotRequired[list[NativeStack]]  # from triage
    main_thread: NotRequired[Activity]
    compiling: NotRequired[str]  # the computation whose compile did not end
    longest_compile_s: NotRequired[float]  # in a search for such a compile
    compile_limit_s: NotRequired[float]  # present if one compile passed this limit, which ended it
    costs: NotRequired[list[Cost]]
    own_settings: NotRequired[dict[str, str]]  # the program's XLA flags, variables and options
    unseen: NotRequired[dict[str, str]]  # what a collector could not see on this release, and why


def values_of(record: Record) -> dict[str, float]:
    """Its measurements by name: those of every run, and the script's own METRIC lines."""
    measured = record["wall_s"], record["cpu_s"], record["peak_rss_mb"]
    return dict(zip(BUILT_IN_METRICS, measured, strict=True)) | record["metrics"]


def own_seconds(record: Record) -> float:
    """How long it took, without its waits for a core. That is what a timeout counts."""
    return record["wall_s"] - record.get("starved_s", 0)


def timed_out(record: Record) -> bool:
    """Whether only a time limit made it a hang."""
    is_late = record["wall_s"] >= record["timeout_s"] or "compile_limit_s" in record
    return record["outcome"] is Outcome.HANG and is_late


def had_less_than(record: Record, timeout_s: float) -> bool:
    """Whether a time limit ended it sooner than this timeout would have."""
    return timed_out(record) and (record["timeout_s"] < timeout_s or "compile_limit_s" in record)


def describe(record: Record) -> str:
    return f"{record['outcome']} ({record['kind']})" if record["kind"] else record["outcome"]


def config_label(record: Record) -> str:
    return f"{record['config']} + {record['variant']}" if record["variant"] else record["config"]
