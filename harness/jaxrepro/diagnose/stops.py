"""What can end a step early. A step that has part of an answer returns that, with the reason."""

from jaxrepro.search.driver import OutOfBudget
from jaxrepro.system.errors import CannotRun
from jaxrepro.system.processes.protection import CausedByProtection

STOPS = OutOfBudget, KeyboardInterrupt, CannotRun, CausedByProtection
