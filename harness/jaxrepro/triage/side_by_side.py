"""Search for the releases and the cures at once, and announce the cures once they are known."""

from jaxrepro.bisect.ahead import LookAhead
from jaxrepro.errors import CannotRun
from jaxrepro.search.driver import Driver
from jaxrepro.triage.case import Announce, Case
from jaxrepro.triage.cures import CureHunt, SilentCureHunt
from jaxrepro.upgrade.searches import ReleaseSearch


def search_side_by_side(
    case: Case,
    driver: Driver,
    hunt: CureHunt | SilentCureHunt,
    releases: ReleaseSearch | None,
    announce: Announce,
) -> None:
    has_rate, for_releases = isinstance(hunt, CureHunt), [releases[0]] if releases else []
    # Timings take turns, so there the cure, which matters more, goes first.
    searches = [*for_releases, *hunt.searches] if has_rate else [*hunt.searches, *for_releases]
    look_ahead, is_told = [LookAhead(driver, search) for search in for_releases], False

    def tell_cures() -> None:
        nonlocal is_told
        case.trials = hunt.trials()
        if isinstance(hunt, CureHunt):
            case.runs, case.failures = hunt.rate.records(), hunt.failures
        if not is_told:
            is_told = True
            if has_rate:
                announce(case, "rate")
            announce(case, "trials")

    def on_result() -> None:
        if not is_told and all(search.is_finished for search in hunt.searches):
            tell_cures()
        for look in look_ahead:
            look()

    try:
        driver.run(*searches, on_result=on_result)
    finally:
        if releases:  # not announced, since an edge may yet turn out to be another package's
            case.releases = releases[1](None if releases[0].is_finished else "unfinished")
        tell_cures()
        troubles = [t for s in for_releases for t in s.troubles if isinstance(t, CannotRun)]
        case.notes += [note for search in searches for note in search.notes]
        case.notes += [f"Not every release could be tested. {each.cause}" for each in troubles[:1]]
