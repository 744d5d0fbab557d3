"""Set jax options and XLA flags once jax is imported, and say if the script undoes any."""

from __future__ import annotations

import os
import sys
import threading

from ..core import SKIP_STATUS, after_jax_import, tell

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType

_variables = {
    name: os.environ.get(name, "") for name in os.environ.get("JAXREPRO_STATED", "").split()
}
_options: dict[str, object] = {}


def _set_option(jax: ModuleType, name: str, value: object) -> str | None:
    """Set a jax option. Gives the reason if that could not be done."""
    if name not in jax.config.values:
        return f"jax {jax.__version__} has no option {name}"
    # Old releases take any value for a switch, and any text counts as true.
    if isinstance(jax.config.values[name], bool) and value not in (True, False):
        return f"the option {name} takes true or false, not {value!r}"
    try:
        jax.config.update(name, value)
    except Exception as error:
        return f"jax {jax.__version__} refuses {name}={value!r}: {error}"
    taken = _options[name] = jax.config.values[name]
    if str(value).lower() != str(getattr(taken, "value", taken)).lower() and taken != value:
        return f"the option {name} did not take: it is {taken!r}, not {value!r}"
    return None


def _configure(jax: ModuleType) -> None:
    import ast

    if flags := os.environ.get("JAXREPRO_XLA_FLAGS"):
        os.environ["XLA_FLAGS"] = f"{os.environ.get('XLA_FLAGS', '')} {flags}".strip()
        _variables["XLA_FLAGS"] = flags
    for name, value in ast.literal_eval(os.environ.get("JAXREPRO_OPTIONS", "{}")).items():
        if problem := _set_option(jax, name, value):
            tell(skip=problem)
            os._exit(SKIP_STATUS)


def _changed_by_script() -> list[str]:
    def undone(name: str, value: str) -> bool:
        now = os.environ.get(name, "")
        return value not in now if name in ("XLA_FLAGS", "PYTHONPATH") else value != now

    changed = [name for name, value in _variables.items() if undone(name, value)]
    if _options and "jax" in sys.modules:
        values = sys.modules["jax"].config.values
        changed += [name for name, value in _options.items() if values[name] != value]
    return changed


def start() -> None:
    shutdown = threading._shutdown  # type: ignore[attr-defined]

    def finished() -> None:
        tell(changed=_changed_by_script())
        shutdown()

    threading._shutdown = finished  # type: ignore[attr-defined]
    after_jax_import.append(_configure)
