"""Tell a hang inside JAX from a wait for something outside it."""

from jaxrepro.programs.endings import SPINS, Kind
from jaxrepro.run.record import Record
from jaxrepro.run.verdict.stacks import Frame, is_in_jax, own_frame


def spinning_call(run: Record) -> Frame | None:
    """Give the user's line from which the main thread called into JAX, if JAX spins there."""
    if run["kind"] not in SPINS or not run["stacks"]:
        return None
    main = run["stacks"][0]
    return own_frame(main) if any(map(is_in_jax, main["frames"][:1])) else None


def is_inner_hang(run: Record) -> bool:
    """Whether it is a proved deadlock or spins in JAX. A wait for a port or a file is neither."""
    return run["kind"] == Kind.DEADLOCK or bool(spinning_call(run))
