"""Search for the releases and the cures at once, and announce the cures once they are known."""

from typing import Any

from jaxrepro.errors import CannotRun
from jaxrepro.search.driver import Driver
from jaxrepro.search.search import Search
from jaxrepro.triage.case import Announce, Case, Step
from jaxrepro.triage.cures import CureHunt, SilentCureHunt
from jaxrepro.upgrade.searches import ReleaseSearch


def search_side_by_side(
    case: Case,
    driver: Driver,
    hunt: CureHunt | SilentCureHunt,
    releases: ReleaseSearch | None,
    announce: Announce,
) -> None:
    # Whether a workaround cures a failure depends on its rate.
    for_cures: list[Search[Any]] = [
        hunt.cures,
        *([hunt.rate] if isinstance(hunt, CureHunt) else []),
    ]
    untold: dict[Step, list[Search[Any]]] = {"rate": for_cures} if for_cures[1:] else {}
    untold |= (
        {"trials": for_cures, "releases": [releases[0]]} if releases else {"trials": for_cures}
    )
    for_releases = untold.get("releases", [])
    # Timings take turns, so there the cure, which matters more, goes first.
    is_timed = isinstance(hunt, SilentCureHunt)
    searches = [*for_cures, *for_releases] if is_timed else [*for_releases, *for_cures]

    def tell(*, everything: bool = False) -> None:
        is_done = [
            step for step in untold if everything or all(s.is_finished for s in untold[step])
        ]
        if is_done or everything:
            case.trials = hunt.trials()
            if isinstance(hunt, CureHunt):
                case.runs, case.failures = hunt.rate.records(0), hunt.failures
            if releases:
                case.releases = releases[1](None if releases[0].is_finished else "unfinished")
        for step in is_done:
            del untold[step]
            if step != "releases":  # an edge may yet turn out to be another package's
                announce(case, step)

    try:
        driver.run(*searches, on_result=tell)
    finally:
        tell(everything=True)
        troubles = [
            r
            for s in for_releases
            for found in s.results
            for r in found
            if isinstance(r, CannotRun)
        ]
        case.notes += [note for search in searches for note in search.notes]
        case.notes += [f"Not every release could be tested. {each.cause}" for each in troubles[:1]]
