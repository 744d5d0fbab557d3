"""SPEC: a version, `latest`, `all`, a range `A..B` with both ends, or a comma list of those."""

from dataclasses import dataclass

from packaging.version import InvalidVersion, Version

from jaxrepro.errors import UsageError
from jaxrepro.releases.table import Build, ReleaseTable

_FORMS = "Give a version, latest, all, a range such as 0.4.30..0.5.1, or a comma list of those."


def _version(text: str) -> Version:
    try:
        return Version(text)
    except InvalidVersion:
        raise UsageError(f"{text!r} is not a jax version.", _FORMS) from None


@dataclass(frozen=True)
class VersionRanges:
    """A SPEC read without the table, as reproducers state it. An open end has no bound."""

    text: str
    bounds: tuple[tuple[Version | None, Version | None], ...]

    @classmethod
    def parse(cls, text: str) -> "VersionRanges":
        bounds = []
        for part in (part.strip() for part in text.split(",")):
            first, dots, last = (".." if part == "all" else part).partition("..")
            low = _version(first) if first.strip() or not dots else None
            high = (_version(last) if last.strip() else None) if dots else low
            if low and high and low > high:
                raise UsageError(f"The range {part} runs backwards.", f"Write {high}..{low}.")
            bounds.append((low, high))
        return cls(text, tuple(bounds))

    def __contains__(self, version: str) -> bool:
        wanted = Version(Version(version).public)
        return any((low or wanted) <= wanted <= (high or wanted) for low, high in self.bounds)


def find_release(table: ReleaseTable, text: str) -> Build:
    if text.strip().lower() == "latest":
        return table.releases[-1]
    wanted = _version(text)
    for release in table.releases:
        if Version(release.label) == wanted:
            return release
    older = [r.label for r in table.releases if Version(r.label) < wanted][-1:]
    newer = [r.label for r in table.releases if Version(r.label) > wanted][:1]
    nearest = f"Nearest: {' and '.join(older + newer)}."
    if why := table.unavailable.get(str(wanted)):
        raise UsageError(f"jax {wanted} cannot be used: {why}.", nearest)
    raise UsageError(
        f"jax {wanted} is not in the release table.",
        f"{nearest} `jaxrepro releases` lists them, and --refresh adds new ones.",
    )


def select(table: ReleaseTable, spec: str) -> list[Build]:
    """The releases that a SPEC names, oldest first, each once."""
    position = {release.label: index for index, release in enumerate(table.releases)}
    chosen: set[int] = set()
    for part in (part.strip() for part in spec.split(",")):
        first, dots, last = (".." if part.lower() == "all" else part).partition("..")
        if not dots:
            chosen.add(position[find_release(table, part).label])
            continue
        low = position[find_release(table, first).label] if first.strip() else 0
        high = position[find_release(table, last.strip() or "latest").label]
        if low > high:
            raise UsageError(f"The range {part} runs backwards.", f"Write {last}..{first}.")
        chosen.update(range(low, high + 1))
    return [table.releases[index] for index in sorted(chosen)]


def requirement_line(package: str, usable: dict[str, bool], *, floor: bool = False) -> str | None:
    """Admit the usable versions, given oldest first. None if there is no rule to state.

    It has a lower bound only below an unusable version, or with `floor`.
    """
    versions, good = list(usable), [index for index, ok in enumerate(usable.values()) if ok]
    if not good:
        return None
    rules = [f">={versions[good[0]]}"] if good[0] or floor else []
    rules += [f"!={versions[index]}" for index in range(good[0], good[-1]) if index not in good]
    rules += [f"<{version}" for version in versions[good[-1] + 1 :][:1]]
    return package + ",".join(rules) if rules else None
