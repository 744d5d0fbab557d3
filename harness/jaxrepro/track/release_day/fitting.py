"""Measure the oldest and the newest version of a library that work with each release.

Releases are taken in order, and each search starts from the answer for the release before.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from packaging.version import Version

from jaxrepro.envs.cache import evict
from jaxrepro.envs.libraries.fits import Fit, Fits
from jaxrepro.envs.libraries.library import Library
from jaxrepro.envs.project import Carried
from jaxrepro.envs.releases.index import Upload
from jaxrepro.envs.releases.table import Build
from jaxrepro.programs.targets import load_script
from jaxrepro.run.job import Job, Overrides
from jaxrepro.run.record import describe
from jaxrepro.run.verdict.missing_api import missing_in
from jaxrepro.search.oracles.base import Result, passed
from jaxrepro.search.plans import Plan
from jaxrepro.system.errors import JaxreproError

# A name that was taken out by accident is back in the next release. After two, it is gone.
GONE_AFTER = 2
REFUSED = "its requirements rule that release out"
MAX_REASON = 160
JobOn = Callable[[Build, str, str], Job]  # with a version of the library, and others of that day


def small_job(library: Library, folder: Path) -> JobOn:
    """Give what makes the library's job. Its script is kept in `folder`."""
    (script := folder / f"with_{library.name}.py").write_text(library.job, encoding="utf-8")
    target = load_script(script, "script")

    def job_on(release: Build, version: str, day: str) -> Job:
        overrides = Overrides(
            packages=(f"{library.name}=={version}",),
            carried=Carried(held=release.pins | {library.name: version}),
            in_place=True,  # like a workload, it is a script of ours that writes nothing
        )
        then = replace(release, uploaded=day)
        return Job(target, then, overrides=overrides, in_empty_folder=True, is_untimed=True)

    return job_on


def _why_not(result: Result) -> str:
    if isinstance(result, JaxreproError):
        return REFUSED
    said = result["message"].partition("\n")[0].partition(" (<env>")[0][:MAX_REASON]
    return "" if passed(result) else f"{result['kind'] or describe(result)}: {said}"


class Fitting:
    def __init__(self, library: Library, uploads: Iterable[Upload], job_on: JobOn) -> None:
        self._name, self._job_on, since = library.name, job_on, Version(library.job_since)
        usable = (each for each in uploads if not (each.yanked or each.version.is_prerelease))
        self._uploads = [each for each in usable if each.version >= since]
        self._versions = [str(each.version) for each in self._uploads]
        self._failures: dict[int, str] = {}  # on this release, by the version's place; "" is none
        self._lacks_a_name: dict[int, str] = {}
        self._times_lacking = Counter[int]()
        self._newest = -1  # the place of the newest version that worked on the release before
        self._needs_its_own_day: set[int] = set()

    def measure(
        self, releases: Sequence[Build], fits: Fits, save: Callable[[], None]
    ) -> Plan[None]:
        """Fill in what the table lacks, and look again where a new version may fit."""
        known, before = fits.libraries.setdefault(self._name, {}), Fit(None, None)
        for release in releases:
            fit = known.get(release.version)
            is_stale = fits.newest_tried.get(self._name, self._versions[-1]) != self._versions[-1]
            if fit is None or (is_stale and not (fit.newest and fit.has_newer)):
                fit = known[release.version] = yield from self._fit_on(release, before)
                save()
            before = fit if fit.oldest else before
        fits.newest_tried[self._name] = self._versions[-1]
        save()

    def _try(self, release: Build, place: int) -> Plan[str]:
        """Give why a version fails, or nothing.

        Other packages are as on the first day when both were out. If the error is not about jax,
        one of them may be at fault, and those of the version's own day are tried too.
        """
        own, reasons = self._uploads[place].uploaded, dict[str, str]()
        days = list(dict.fromkeys((max(own, release.uploaded), own)))
        for day in days[::-1] if place in self._needs_its_own_day else days:
            (result,) = yield [job := self._job_on(release, self._versions[place], day)]
            evict(job.environment.name)  # hundreds of these would push out the user's
            if not (why := _why_not(result)):
                self._needs_its_own_day |= {place} if day != days[0] else set()
                return ""
            reasons[day] = why
            if day == days[0] and (why == REFUSED or re.search(r"\bjax", why, re.IGNORECASE)):
                break
        return next((reasons[day] for day in sorted(reasons) if reasons[day] != REFUSED), REFUSED)

    def _works(self, release: Build, place: int) -> Plan[bool]:
        if self._times_lacking[place] >= GONE_AFTER:
            self._failures[place] = self._lacks_a_name[place]
        if place not in self._failures:
            why = yield from self._try(release, place)
            self._failures[place] = self._lacks_a_name[place] = why
            # A version that is too new lacks names too, but those are still to come.
            is_lacking = place <= self._newest and (missing := missing_in(why)) and missing.is_sure
            self._times_lacking[place] = self._times_lacking[place] + 1 if is_lacking else 0
        return not self._failures[place]

    def _first_that_works(self, release: Build, places: Iterable[int]) -> Plan[int | None]:
        for place in places:
            if (yield from self._works(release, place)):
                return place
        return None

    def _last_in_a_row(self, release: Build, place: int, step: int) -> Plan[int]:
        while 0 <= place + step < len(self._versions):
            if not (yield from self._works(release, place + step)):
                break
            place += step
        return place

    def _place_of(self, version: str | None) -> int:
        return self._versions.index(version) if version in self._versions else 0

    def _fit_on(self, release: Build, before: Fit) -> Plan[Fit]:
        self._failures, count = {}, len(self._versions)
        self._newest = self._place_of(before.newest) if before.newest else -1
        of_its_day = max(0, sum(each.uploaded <= release.cutoff for each in self._uploads) - 1)
        low = yield from self._first_that_works(
            release, range(self._place_of(before.oldest), count)
        )
        if low is None:
            reasons = [why for why in self._failures.values() if why != REFUSED] or [REFUSED]
            return Fit(None, None, why_not=reasons[-1])
        likely = max(self._place_of(before.newest), of_its_day)
        high = yield from self._first_that_works(release, range(likely, low, -1))
        high = yield from self._last_in_a_row(release, high or low, 1)
        low = yield from self._last_in_a_row(release, low, -1)
        ends = self._versions[low], self._versions[high]
        return Fit(*ends, low > 0, high < count - 1, self._failures.get(low - 1, ""))
