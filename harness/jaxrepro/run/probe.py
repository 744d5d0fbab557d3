"""Ways to look closer at one run than its record does."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from jaxrepro.run.hook import ProcessLog
from jaxrepro.run.watching.watch import Watched


@dataclass(frozen=True)
class Probe:
    wrapper: tuple[str, ...] = ()  # a debugger to start the command under
    variables: dict[str, str] = field(default_factory=dict)
    outlets: tuple[Path, ...] = ()  # folders of ours, in which the run really writes
    on_stuck: Callable[[Watched], None] = lambda watched: None  # while it is still alive
    on_output: Callable[[bytes], None] = lambda data: None
    on_logs: Callable[[list[ProcessLog]], None] = lambda logs: None
