"""The table of which versions of each library work with each jax release."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from packaging.version import Version

from jaxrepro.system import paths
from jaxrepro.system.errors import Trouble


@dataclass(frozen=True)
class Fit:
    """The versions of one library that do its small job on one release."""

    oldest: str | None  # None if no version does
    newest: str | None
    has_older: bool = True  # whether an older version was seen to fail
    has_newer: bool = True
    why_not: str = ""  # how the next older one fails, or with none that works, the last one tried

    def is_too_old(self, version: str) -> bool:
        return bool(self.oldest and self.has_older and Version(version) < Version(self.oldest))

    def is_too_new(self, version: str) -> bool:
        return bool(self.newest and self.has_newer and Version(version) > Version(self.newest))


@dataclass
class Fits:
    format: int = 1
    libraries: dict[str, dict[str, Fit]] = field(default_factory=dict)  # then by the release
    newest_tried: dict[str, str] = field(default_factory=dict)  # of each library

    def on(self, release: str) -> dict[str, Fit]:
        return {name: fits[release] for name, fits in self.libraries.items() if release in fits}

    def misfits(self, packages: Mapping[str, str]) -> dict[str, str]:
        """Name the libraries that do not go with the jax among them, each with a sentence."""
        release = packages.get("jax", "")
        found = {}
        for name, fit in self.on(release).items():
            if (version := packages.get(name)) and (
                fit.is_too_old(version) or fit.is_too_new(version)
            ):
                advice = (need_of if fit.is_too_old(version) else limit_of)(name, release, fit)
                found[name] = f"{name} {version} is a suspect: by our table, {advice}."
        return found

    def changes(self, old: str, new: str) -> Iterator[tuple[str, str]]:
        """Give each library that a user of one release may have to change for another, and how."""
        before = self.on(old)
        for name, fit in self.on(new).items() if old != new else ():
            was = before.get(name)
            if fit.oldest is None:
                yield name, f"on {new} no version of {name} works: {fit.why_not}"
            elif fit.is_too_old(was.oldest or "0" if was else "0"):
                yield name, need_of(name, new, fit)
            elif was and was.newest and fit.is_too_new(was.newest):
                yield name, limit_of(name, new, fit)


def fit_words(fit: Fit) -> str:
    if fit.oldest is None:
        return "none"
    return f"{fit.oldest} to {fit.newest}" if fit.oldest != fit.newest else f"only {fit.oldest}"


def need_of(name: str, release: str, fit: Fit) -> str:
    return f"on {release} you need {name} {fit.oldest} or later"


def limit_of(name: str, release: str, fit: Fit) -> str:
    return f"on {release} you need {name} {fit.newest} or earlier"


def table_path() -> Path:
    return paths.reference_results_dir() / "history/libraries.json"


def load_fits(path: Path | None = None) -> Fits:
    import msgspec  # here, since few commands need it

    path = path or table_path()
    try:
        return msgspec.json.decode(path.read_bytes(), type=Fits) if path.exists() else Fits()
    except msgspec.DecodeError as error:
        raise Trouble(f"{path} is damaged: {error}.", "Restore it, or delete it.") from None


def save_fits(fits: Fits, path: Path) -> None:
    in_order = {
        name: {release: known[release] for release in sorted(known, key=Version)}
        for name, known in sorted(fits.libraries.items())
    }
    table = asdict(replace(fits, libraries=in_order))
    paths.write_atomically(path, json.dumps(table, indent=1) + "\n")
