"""Errors that reach the user as a cause and a next step, never as a traceback."""

import errno


class JaxreproError(Exception):
    exit_status = 3

    def __init__(self, cause: str, next_step: str = "") -> None:
        super().__init__(cause, next_step)
        self.cause = cause
        self.next_step = next_step

    def __str__(self) -> str:
        return f"{self.cause}\n{self.next_step}" if self.next_step else self.cause


class UsageError(JaxreproError):
    """The request is wrong, and asking again will not help."""

    exit_status = 2


class Trouble(JaxreproError):
    """Our own trouble. It says nothing about the script, and is never stored as its outcome."""


class CannotRun(Trouble):
    """One job cannot be run. The work can go on with others."""


class CannotInstall(CannotRun):
    """One environment cannot be built. Others may be fine."""


class CannotInstallAnything(CannotRun):
    """No environment can be built until the user acts: no network, no disk space."""


class Interrupted(Trouble):
    """Something else ended a run's supervisor, as a batch system does at the end of a job."""

    def __init__(self, *_: object) -> None:
        super().__init__(
            "The process that supervises a run was killed, so the run has no verdict.",
            "Run the command again.",
        )


class Cancelled(Exception):
    """The work was stopped on request, and has no result."""


def from_os_error(error: OSError, doing: str) -> Trouble:
    place = f" ({error.filename})" if error.filename else ""
    full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    return Trouble(
        f"Could not {doing}: {error.strerror or error}{place}.",
        "Free some space (`jaxrepro envs --prune` removes environments), and run it again."
        if full
        else "Check that the path exists and that you may use it.",
    )


def needs_unix() -> UsageError:
    return UsageError(
        "Windows is not supported: runs are watched and ended through Unix processes.",
        "Install jaxrepro inside WSL: https://learn.microsoft.com/windows/wsl/install",
    )
