"""The ways in which a run can end. Each member is also the text that records hold."""

from enum import StrEnum, auto


class Outcome(StrEnum):
    PASS = auto()
    HANG = auto()
    CRASH = auto()
    FAIL = auto()
    ERROR = auto()
    SKIP = auto()


class Kind(StrEnum):
    """The kinds that are ours. Others name a signal or an exception."""

    DEADLOCK = auto()
    BUSY = auto()
    COMPILE = auto()
    WAITING = auto()
    EXIT = auto()
    MEMORY = auto()  # a crash at the memory limit
    DEVICE_MEMORY = auto()  # an error, for lack of the accelerator's memory
    FALLBACK = auto()  # a skip: it ran on the CPU in place of its accelerator


FAILURES = (Outcome.HANG, Outcome.CRASH, Outcome.FAIL, Outcome.ERROR)
STANDSTILLS = (Kind.DEADLOCK, Kind.WAITING)  # proved, and left to the timeout
SPINS = (Kind.COMPILE, Kind.BUSY)
