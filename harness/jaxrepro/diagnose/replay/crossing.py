"""Give each side's module to the other side's jaxlib, and see which the symptom follows."""

from dataclasses import replace

from packaging.utils import canonicalize_name
from packaging.version import Version

from jaxrepro.diagnose.comparing.sides import Sides
from jaxrepro.diagnose.differences.computations import Call, computations_of
from jaxrepro.diagnose.locate.answer import Blame, Change, Replay
from jaxrepro.diagnose.locate.blame import jax_link, xla_link
from jaxrepro.diagnose.replay.replayer import CannotDecide, Replayer
from jaxrepro.envs.releases.table import Build
from jaxrepro.run.job import Job
from jaxrepro.search.strategies.base import Reading


def _changed_libraries(sides: Sides, module: str | None) -> list[str]:
    """Name the libraries that made the bad side's module, and differ on the good side."""
    (good, *_), (bad, *_) = sides.observed()
    compiles = (call for call in computations_of(bad).compiled if call.module == module)
    names = {canonicalize_name(name) for call in compiles for name in call.made_by} - {
        "jax",
        "jaxlib",
    }
    return sorted(name for name in names if good["packages"].get(name) != bad["packages"].get(name))


def _follows_the_module(replayer: Replayer, good: Call, bad: Call) -> bool:
    """Whether it follows the module, which jax makes, and not the compiler."""
    read, sides = replayer.proven_reader(good, bad), replayer.sides
    by_module = read(replayer.replay(bad, sides.good)) is Reading.BAD
    by_compiler = read(replayer.replay(good, sides.bad)) is Reading.BAD
    if by_module and by_compiler:
        raise CannotDecide("either one shows it")
    if not (by_module or by_compiler):
        raise CannotDecide("neither side's module shows it with the other's jaxlib")
    if by_module and (libraries := _changed_libraries(sides, bad.module)):
        raise CannotDecide(
            f"it follows the module, but {', '.join(libraries)} changed along with jax"
        )
    return by_module


def crossed(made_by: Job, call: Call, compiled_by: Job) -> str:
    return (
        f"the module that jax {made_by.environment.jax} made of {call.name} shows it "
        f"when jaxlib {compiled_by.environment.jaxlib} compiles it"
    )


def _blame(replayer: Replayer, old: Build, new: Build) -> Blame:
    (good, bad), sides = replayer.guilty_calls(), replayer.sides
    if not (good and bad):
        raise CannotDecide("no one computation is behind it on both sides")
    is_jax = _follows_the_module(replayer, good, bad)
    module, jaxlib = (sides.bad, sides.good) if is_jax else (sides.good, sides.bad)
    why = crossed(module, bad, jaxlib)
    return (
        Blame("jax", why, jax_link(old, new))
        if is_jax
        else Blame("jaxlib", why, xla_link(old, new))
    )


def replay(replayer: Replayer | None, change: Change | None = None) -> Replay:
    """Tell jax from XLA between the two releases of a change, or else between the two sides."""
    if replayer is None:
        return Replay(Blame(None, "replay cannot decide: it does not lie in one module"))
    call, sides = replayer.guilty_calls()[1], replayer.sides
    if change:
        old, new = change.before, change.after
        replayer = replace(replayer, sides=sides.on(*change.good_and_bad))
    else:
        builds = [
            s.installation for s in (sides.good, sides.bad) if isinstance(s.installation, Build)
        ]
        old, new = sorted(builds, key=lambda build: Version(build.version))
    try:
        blame = _blame(replayer, old, new)
    except CannotDecide as why_not:
        blame = Blame(None, f"replay cannot decide: {why_not}")
    return Replay(blame, call.name, call.module_text()) if call else Replay(blame)
