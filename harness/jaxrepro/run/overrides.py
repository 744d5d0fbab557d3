"""Check what a user adds to every configuration, from the command line or from Python."""

import math
from collections.abc import Mapping, Sequence

from jaxrepro.envs.project import build_project, names_a_path
from jaxrepro.envs.spec import parse_requirement
from jaxrepro.programs.facts import OptionValue
from jaxrepro.run.job import Overrides
from jaxrepro.system.errors import UsageError
from jaxrepro.system.units import parse_size


def checked_overrides(
    env: Mapping[str, str],
    options: Mapping[str, OptionValue],
    packages: Sequence[str],
    args: Sequence[str],
    timeout: float | None,
    memory: str | None,
    in_place: bool = False,
) -> Overrides:
    if isinstance(packages, str) or isinstance(args, str):
        raise UsageError("packages and args are lists of text.", "Put the text in a list.")
    if timeout is not None and not 0 < timeout < math.inf:
        raise UsageError(f"--timeout {timeout:g} is impossible.", "Give the seconds, above 0.")
    requirements = tuple(text for text in packages if not names_a_path(text))
    for text in requirements:
        wanted = parse_requirement(text)
        if wanted.name.lower() in ("jax", "jaxlib") and (wanted.specifier or wanted.url):
            raise UsageError(f"--with {text} would change the release.", "Choose it with --jax.")
    return Overrides(
        env={name: str(value) for name, value in env.items()},
        options={name.lower(): value for name, value in options.items()},
        packages=requirements,
        args=tuple(map(str, args)),
        timeout_s=timeout,
        memory=None if memory is None else parse_size(memory),
        in_place=in_place,
        projects=tuple(map(build_project, filter(names_a_path, packages))),
    )
