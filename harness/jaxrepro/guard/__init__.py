"""Find the hazards behind JAX's hangs and crashes, even in a run that ends well.

    with jaxrepro.guard.guard() as found:
        train()
    print(found.findings)

This package uses the standard library only, since it also runs inside the environment under test.
"""

from .findings import Finding, HazardError
from .hooks import CannotHook, Guard, guard

__all__ = ["CannotHook", "Finding", "Guard", "HazardError", "guard"]
