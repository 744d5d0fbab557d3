"""Say which packages differ between two sides."""

from jaxrepro.diagnose.comparing.sides import Sides
from jaxrepro.diagnose.packages.mixtures import PYTHON, Installed
from jaxrepro.envs.releases.table import Build
from jaxrepro.envs.spec import SLOW_TO_BUILD
from jaxrepro.run.job import Job
from jaxrepro.system.terminal import plural

MAX_NAMED = 60
_FIRST = ("jax", "jaxlib", PYTHON, *SLOW_TO_BUILD)


def _versions_of(side: Job) -> dict[str, str]:
    if isinstance(build := side.installation, Build) and build.exact_python:  # it need not be built
        return build.pins | {PYTHON: build.exact_python}
    inventory = Installed.of(side).inventory
    return {n: each.version for n, each in inventory.packages.items()} | {PYTHON: inventory.python}


def differing_packages(sides: Sides) -> str:
    old, new = _versions_of(sides.good), _versions_of(sides.bad)
    names = sorted({name for name, _ in old.items() ^ new.items()})
    names.sort(key=lambda name: _FIRST.index(name) if name in _FIRST else len(_FIRST))
    steps = [f"{n} {old.get(n, 'absent')} to {new.get(n, 'absent')}" for n in names[:MAX_NAMED]]
    more = f", and {len(names) - len(steps)} more" * (len(names) > len(steps))
    if not names:
        return "The two sides have the same versions of all packages."
    return f"The sides differ in {plural(len(names), 'package')}: {', '.join(steps)}{more}."
