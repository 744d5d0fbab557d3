"""Go on from two neighbouring releases to the commit, when the change is in jax's Python.

Each commit's `jax` package runs in the older release's environment, so nothing is built.
"""

from dataclasses import replace

from packaging.version import Version

from jaxrepro.diagnose.locate.answer import Blame, Change, Culprit
from jaxrepro.diagnose.locate.blame import jax_link, xla_link
from jaxrepro.diagnose.locate.edges import edge_search
from jaxrepro.diagnose.locate.options import SearchOptions
from jaxrepro.diagnose.packages.culprit import side_after
from jaxrepro.envs.releases.builds import at_commit, with_jaxlib
from jaxrepro.envs.releases.checkout import Checkout
from jaxrepro.search.strategies.base import Reading
from jaxrepro.search.tester import Tester

MAX_BROKEN_AT_AN_END = 5


class NoCommit(Exception):
    """Why the search could not go on to a commit."""


def _runnable_commits(checkout: Checkout, change: Change) -> list[str]:
    tags = [checkout.tag_of(release.version) for release in (change.before, change.after)]
    if not (tags[0] and tags[1]) or not (commits := checkout.commits_between(tags[0], tags[1])):
        raise NoCommit(
            f"the clone lacks the tags or history from jax-v{change.before.version} to "
            f"jax-v{change.after.version}; run `git fetch --tags` there, and deepen it if shallow"
        )
    # The minimum is raised just before a release, and those last commits refuse the older jaxlib.
    while commits and Version(checkout.minimum_jaxlib(commits[-1]) or "0") > Version(
        change.before.jaxlib
    ):
        commits.pop()
    return commits


def _working_end(
    tester: Tester, checkout: Checkout, change: Change, inwards: list[str]
) -> tuple[str, Reading]:
    for commit in inwards[:MAX_BROKEN_AT_AN_END]:
        if (
            side := tester.side_of(at_commit(change.before, checkout, commit))
        ) is not Reading.OTHER:
            return commit, side
    raise NoCommit(f"the commits do not run in the environment of {change.before.label}")


def _blame_beyond_python(tester: Tester, checkout: Checkout, change: Change, last: str) -> Blame:
    """The last commit that runs on both jaxlibs is still like the older release."""
    old, new, changed = change.before, change.after, side_after(change.direction)
    if tester.side_of(at_commit(with_jaxlib(old, new), checkout, last)) is changed:
        why = f"jax at {last[:10]} changes with nothing but jaxlib {old.jaxlib} to {new.jaxlib}"
        return Blame("jaxlib", why, xla_link(old, new))
    if tester.side_of(at_commit(new, checkout, last)) is changed:
        why = f"jax at {last[:10]} changes with the packages of {new.label}, not with jaxlib alone"
        return Blame(None, why, xla_link(old, new))
    raise NoCommit(f"it came after {last[:10]}, the last commit that runs on jaxlib {old.jaxlib}")


def find_commit(tester: Tester, checkout: Checkout, change: Change) -> Change:
    """Give the change with its commit, and with its blame where mixing releases could not."""
    old, new, changed = change.before, change.after, side_after(change.direction)
    commits = _runnable_commits(checkout, change)
    last, side = _working_end(tester, checkout, change, commits[::-1])
    if side is not changed:
        return replace(change, blame=_blame_beyond_python(tester, checkout, change, last))
    first, side = _working_end(tester, checkout, change, commits)
    if side is changed:
        raise NoCommit(
            f"{first[:10]}, where the two releases part, already behaves like {new.label}"
        )
    if not change.blame or change.blame.package is None:
        why = f"jax at {last[:10]} with jaxlib {old.jaxlib} behaves like {new.label}"
        change = replace(change, blame=Blame("jax", why, jax_link(old, new)))

    commits = commits[commits.index(first) : commits.index(last) + 1]
    builds = [at_commit(old, checkout, commit) for commit in commits]
    tester.driver.run(
        search := edge_search(
            tester.driver, tester.job, builds, tester.oracle, SearchOptions(tester.confidence)
        )
    )
    edges = [
        e for e in search.strategy.result().edges() if e.broke == (change.direction == "broke")
    ]
    if not edges:
        raise NoCommit("further runs showed the failure on both ends of the commits")
    edge = edges[-1]
    suspects = commits[edge.before + 1 : edge.after + 1]
    culprit = Culprit(suspects, checkout.subject(suspects[-1]), edge.probability, len(commits) - 1)
    return replace(change, culprit=culprit)
