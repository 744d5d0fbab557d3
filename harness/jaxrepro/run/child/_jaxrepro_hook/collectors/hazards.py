"""Start the guard once jax is imported, and pass its findings on."""

import atexit
import os
import sys

from ..core import SKIP_STATUS, after_jax_import, tell


def _start_guard(_: object) -> None:
    """Load the guard by its path: the harness is not installed here, and must stay off sys.path."""
    from importlib import util

    package = os.path.join(os.path.dirname(__file__), *[".."] * 4, "guard", "__init__.py")
    spec = util.spec_from_file_location("_jaxrepro_guard", os.path.abspath(package))
    assert spec and spec.loader
    module = sys.modules[spec.name] = util.module_from_spec(spec)
    spec.loader.exec_module(module)
    guard = module.Guard(
        strict=os.environ.get("JAXREPRO_GUARD") == "strict",
        on_finding=lambda found: tell(**{f"finding {found}": (*found, found.source)}),
    )
    try:
        guard.install()
    except module.CannotHook as error:
        tell(cannot_guard=str(error))
        os._exit(SKIP_STATUS)
    atexit.register(guard.check_daemon_threads)


def start() -> None:
    after_jax_import.append(_start_guard)
