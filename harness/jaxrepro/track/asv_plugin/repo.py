"""The release table as a repository: a release is a commit, and its version a tag."""

from datetime import datetime

from asv.repo import Repo

from jaxrepro.envs.releases.spec import find_release, select
from jaxrepro.envs.releases.table import Build, load_table

BRANCH = "releases"
_AFTER = "<.."  # asv's own ranges leave their first end out; those that people type do not


def commit_of(version: str) -> str:
    """Give the commit id that stands for a release.

    asv matches ids by their first eight characters, and 0.9.0 must not match 0.9.0.1.
    """
    return version.ljust(8, "_")


def version_of(commit: str) -> str:
    return commit.rstrip("_")


class ReleaseRepo(Repo):  # type: ignore[misc]
    dvcs = "jaxrepro"
    _default_branch = BRANCH

    def __init__(self, url: str = "", mirror_path: str = "") -> None:
        self._table = load_table()
        self._commits = [commit_of(release.version) for release in self._table.releases]

    @classmethod
    def url_match(cls, url: str) -> bool:
        return False

    def pull(self) -> None:
        """Do nothing: `jaxrepro releases --refresh` adds releases, on request."""

    def release(self, name: str | None) -> Build:
        newest = name in (None, BRANCH, "HEAD")
        return find_release(self._table, "latest" if newest else version_of(str(name)))

    def get_hash_from_name(self, name: str | None) -> str:
        return commit_of(self.release(name).version)

    def get_name_from_hash(self, commit: str) -> str:
        return version_of(commit)

    def get_decorated_hash(self, commit: str, hash_length: int = 8) -> str:
        return version_of(commit)

    def get_hash_from_parent(self, name: str) -> str:
        return self._commits[max(self._commits.index(self.get_hash_from_name(name)) - 1, 0)]

    def get_date(self, commit: str) -> int:
        return int(datetime.fromisoformat(self.release(commit).uploaded).timestamp() * 1000)

    get_date_from_name = get_date

    def get_range_spec(self, commit_a: str, commit_b: str) -> str:
        return f"{commit_a}{_AFTER}{commit_b}"

    def get_new_range_spec(self, latest_result: str, branch: str | None = None) -> str:
        return self.get_range_spec(latest_result, self._commits[-1])

    def get_hashes_from_range(self, spec: str) -> list[str]:
        """List a range's releases newest first, as git does. `V^!`, for one commit, works too."""
        if _AFTER in spec:
            first, last = (
                self._commits.index(self.get_hash_from_name(n)) for n in spec.split(_AFTER)
            )
            return self._commits[first + 1 : last + 1][::-1]
        plain = spec.removesuffix("^!").replace("_", "").replace("HEAD", "latest")
        return [commit_of(release.version) for release in reversed(select(self._table, plain))]

    def get_branch_commits(self, branch: str | None) -> list[str]:
        return self._commits[::-1]

    def get_tags(self) -> dict[str, str]:
        return {version_of(commit): commit for commit in self._commits}

    def get_revisions(self, commits: set[str]) -> dict[str, int]:
        return {commit: index for index, commit in enumerate(self._commits) if commit in commits}
