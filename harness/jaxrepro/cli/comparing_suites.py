"""`jaxrepro compare` with --command or --library."""

from jaxrepro.cli.causes_text import print_causes, print_tallies
from jaxrepro.cli.main import INTERRUPTED
from jaxrepro.cli.output import print_json, say_why_it_stopped
from jaxrepro.diagnose.suites.request import SuitesRequest, compare_suites
from jaxrepro.diagnose.suites.words import bounds_json, bounds_lines, cause_json
from jaxrepro.run.privacy.scrub import printable
from jaxrepro.run.progress import RunLog
from jaxrepro.system.errors import JaxreproError, Trouble
from jaxrepro.system.terminal import console, plural


def compare_tests(request: SuitesRequest, *, as_json: bool) -> int:
    with RunLog(judged=False) as log:
        answer = compare_suites(request, log)
    out, (old, new) = console(stderr=as_json), answer.labels
    if as_json:
        for cause in answer.causes:
            print_json(cause_json(cause))
    else:
        print_causes(out, answer.causes)
    print_tallies(out, answer.tallies)
    breaks = [cause for cause in answer.causes if not cause.is_fixed]
    count = len(
        {(s, test) for cause in breaks for s, tests in cause.tests.items() for test in tests}
    )
    if breaks:
        verdict = (
            f"{plural(count, 'test')} broke from {old} to {new}, by {plural(len(breaks), 'cause')}."
        )
    elif all(not tally.undone for tally in answer.tallies):
        verdict = f"No test broke from {old} to {new}."
    else:
        verdict = f"There is no whole verdict from {old} to {new}."
    out.print(verdict, style="bold")
    for suite, bounds in answer.bounds.items():
        if as_json:
            print_json(bounds_json(suite, bounds))
        for line in bounds_lines(bounds):
            out.print(printable(f"{suite}: {line}" if suite else line))
    why = answer.stopped_by
    say_why_it_stopped(why, "Finished runs are stored, and the same command goes on from them.")
    if isinstance(why, KeyboardInterrupt):
        return INTERRUPTED
    if isinstance(why, JaxreproError) or any(tally.has_trouble for tally in answer.tallies):
        return Trouble.exit_status
    return int(bool(breaks) or not answer.is_whole)
