"""What a script states, in plain words."""

from collections.abc import Collection, Iterator, Sequence
from itertools import groupby

from jaxrepro.diagnose.cures.workarounds import Workaround
from jaxrepro.programs.endings import Outcome
from jaxrepro.programs.facts import Config, Facts
from jaxrepro.programs.version_ranges import VersionRanges

STANDINGS = {
    "reproduced": "The failure was seen on a release that installs, and a control passed.",
    "mechanism": "The reported version or hardware is out of reach. This shows the same cause.",
    "watch": "True to the report, but never seen failing that way. It runs to catch a return.",
}
_ENDINGS = {
    Outcome.HANG: "hangs",
    Outcome.CRASH: "crashes",
    Outcome.FAIL: "gives a wrong result",
    Outcome.ERROR: "raises an error",
}
_COSTS = {"slowdown": "long", "memory": "much memory"}


def range_words(ranges: VersionRanges | None) -> str:
    parts = []
    for low, high in ranges.bounds if ranges else ():
        if low and high:
            parts.append(str(low) if low == high else f"{low} to {high}")
        elif low or high:
            parts.append(f"{low} and later" if low else f"{high} and earlier")
    return f"jax {', and '.join(parts)}" if parts else "every release"


def releases_words(chosen: Collection[str], versions: Sequence[str]) -> str:
    """Word some releases as ranges of neighbours. No end is open, since they are facts."""
    stretches = (list(group) for inside, group in groupby(versions, chosen.__contains__) if inside)
    *parts, last = [f"{each[0]} to {each[-1]}" if each[1:] else each[0] for each in stretches]
    return f"{', '.join(parts)} and {last}" if parts else last


def claims(config: Config) -> Iterator[str]:
    """Word what a configuration states. Each phrase goes after "it"."""
    needs = f", on processors with {' and '.join(config.processor)}" * bool(config.processor)
    for known in config.expect:
        named = [f"exit status {kind}" if kind.isdigit() else kind for kind in known.kinds]
        kinds = f" ({' or '.join(named)})" * bool(named)
        often = (
            f", in about {known.rate:.0%} of runs" if known.rate else ", in some runs" * known.flaky
        )
        yield f"{_ENDINGS[known.outcome]}{kinds} on {range_words(known.releases)}{often}{needs}"
    for cost in config.costs:
        takes = f"takes at least {cost.ratio:g} times as {_COSTS[cost.kind]}"
        yield f"{takes} on {range_words(cost.releases)} as on {cost.control}{needs}"


def where_it_goes_wrong(facts: Facts) -> str:
    stated = (text for config in facts.main_cases for text in claims(config))
    sentences = [f"It {text}." for text in dict.fromkeys(stated)]
    return " ".join(sentences) or "It is not known to fail on any release." * bool(facts.standing)


def line_to_paste(workaround: Config, case: Config) -> str:
    """Give a workaround's own line, or else the settings in which it differs from the case."""
    env = dict(workaround.env.items() - case.env.items())
    options = sorted(workaround.options.items() - case.options.items())
    changes = [Workaround("", "", option={name: value}) for name, value in options]
    if flags := env.pop("XLA_FLAGS", ""):
        changes.append(Workaround("", "", xla_flag=flags))
    changes += [Workaround("", "", env=env)] * bool(env)
    return workaround.paste or "\n".join(change.line for change in changes)


def limits_of(workaround: Config, seen_on: Sequence[str], versions: Sequence[str]) -> str:
    seen = [f"It was seen to work on jax {releases_words(seen_on, versions)}."] if seen_on else []
    return " ".join([*seen, *(f"With it, the script {text}." for text in claims(workaround))])
