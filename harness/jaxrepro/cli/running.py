"""The flags of every command that runs something, and what they turn into."""

import functools
import os
import re
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click

from jaxrepro.cli.output import json_option, results_option, say
from jaxrepro.programs.bug_report import UnclearBlocks
from jaxrepro.programs.facts import OPT_IN_TAGS, OptionValue
from jaxrepro.programs.targets import MODULE_PREFIX, Target, command_target, find_target
from jaxrepro.run.details import shell_line
from jaxrepro.run.job import Overrides
from jaxrepro.run.overrides import checked_overrides
from jaxrepro.run.privacy.scrub import Scrubber, printable
from jaxrepro.run.requests.consent import NeedsConsent
from jaxrepro.run.tests.choice import Choice
from jaxrepro.run.variables import tuning_in_shell
from jaxrepro.system.errors import UsageError

MAX_JOBS = 256
_WORDS: dict[str, OptionValue] = {"true": True, "false": False, "none": None}
include_option = click.option(
    "--include",
    multiple=True,
    type=click.Choice(OPT_IN_TAGS),
    help="Also run what has this tag, which is left out by default.",
)


class RunsSomething(click.Command):
    """Keeps what follows `--` for the script."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        split = args.index("--") if "--" in args else len(args)
        ctx.meta["script_args"] = tuple(args[split + 1 :])
        if not ctx.resilient_parsing:
            self._mention_repeats(ctx, args[:split])
        return super().parse_args(ctx, args[:split])

    def _mention_repeats(self, ctx: click.Context, args: list[str]) -> None:
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, count in Counter(given).items():
            takes_one = isinstance(option, click.Option) and not (option.multiple or option.is_flag)
            if takes_one and count > 1:
                say(f"{option.opts[0]} takes one value, and was given {count}. The last counts.")


def _assignments(flag: str, texts: Sequence[str], example: str) -> dict[str, str]:
    for text in texts:
        if not re.match(r"[A-Za-z_]\w*=", text, re.ASCII):
            raise UsageError(f"{flag} {text!r} is not NAME=VALUE.", f"Write {flag} {example}.")
    return dict(text.split("=", 1) for text in texts)


def option_value(text: str) -> OptionValue:
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if re.fullmatch(r"-?\d{1,30}", text, re.ASCII):
        return int(text)
    return (
        float(text) if re.fullmatch(r"-?\d{0,30}\.?\d{1,30}(e-?\d\d?)?", text, re.ASCII) else text
    )


def _tests(names: Sequence[str]) -> Choice:
    if not all(map(str.strip, names)):
        raise UsageError("--test is empty.", "Give pytest's id, like tests/test_a.py::test_b.")
    return Choice(only=tuple(names))


def _overrides(flags: dict[str, Any]) -> Overrides:
    options = _assignments("--set", flags.pop("options"), "jax_enable_x64=true")
    checked = checked_overrides(
        _assignments("--env", flags.pop("env"), "OMP_NUM_THREADS=1"),
        {name: option_value(value) for name, value in options.items()},
        flags.pop("packages"),
        click.get_current_context().meta["script_args"],
        flags.pop("timeout"),
        flags.pop("memory"),
        flags.pop("in_place"),
    )
    return replace(checked, tests=_tests(flags.pop("tests")))


def _with_the_library(
    flags: dict[str, Any], texts: Sequence[str], overrides: Overrides
) -> Overrides:
    """Fetch the one library that is named, and leave its target for `named_targets`."""
    # Imported here, since few commands need them.
    from jaxrepro.envs.libraries.library import chosen_libraries
    from jaxrepro.envs.libraries.source import newest_version
    from jaxrepro.run.requests.libraries import suite_of

    if flags.get("name") or flags.get("names") or flags["shell_command"] is not None:
        raise UsageError("--library cannot be used with another target.", "Give one of them.")
    if flags.get("python"):
        raise UsageError("--library installs packages, and --python does not.", "Use --jax.")
    (library, version), *others = (each for text in texts for each in chosen_libraries(text))
    if others:
        raise UsageError("This command takes one library.", "`jaxrepro compare` takes several.")
    version = version or newest_version(library, None, None)
    target, overrides = suite_of(library, version, overrides, say)
    click.get_current_context().meta["library"] = target
    return overrides


def _name_the_module(flags: dict[str, Any], target: str) -> None:
    if flags.get("name") or flags.get("names") or not flags.keys() & {"name", "names"}:
        raise UsageError(
            f"{target} cannot be used with another target.", "Put its arguments after `--`."
        )
    flags.update({"name": target} if "name" in flags else {"names": (target,)})


def running_options(
    function: Callable[..., int], *, scripts_only: bool = False, many_libraries: bool = False
) -> Callable[..., int]:
    """Add the flags that become `overrides`, `shell_command`, `results` and `as_json`.

    With `many_libraries` the command also gets `libraries`, and fetches them itself.
    """
    other_target = partial(click.option, hidden=scripts_only)

    @other_target("--command", "shell_command", metavar="TEXT", help="Run this shell command.")
    @other_target("-m", "module", metavar="MODULE", help="Run this module, as python -m does.")
    @other_target(
        "--library",
        "libraries",
        multiple=True,
        metavar="NAME[==VERSION]",
        help="Run this library's own tests." + " Repeatable, or `all`." * many_libraries,
    )
    @other_target(
        "--test", "tests", multiple=True, metavar="ID", help="Of pytest's tests, run only this."
    )
    @click.option("--env", multiple=True, metavar="K=V", help="Set an environment variable.")
    @click.option("--set", "options", multiple=True, metavar="OPTION=V", help="Set a jax option.")
    @click.option(
        "--with",
        "packages",
        multiple=True,
        metavar="REQUIREMENT",
        help="Add a project, or a package at the version that was current for each release.",
    )
    @click.option("--timeout", type=float, metavar="SECONDS", help="Call a run a hang after this.")
    @click.option("--memory", metavar="SIZE", help="Call a run a crash above this, like 4G.")
    @click.option(
        "--in-place", is_flag=True, help="Run on your real files, and let it change them."
    )
    @results_option
    @json_option
    @functools.wraps(function)
    def with_overrides(**flags: Any) -> int:
        overrides, libraries_given = _overrides(flags), flags["libraries"]
        if (module := flags.pop("module")) is not None:
            _name_the_module(flags, MODULE_PREFIX + module)
        if scripts_only and libraries_given:
            raise UsageError("This command takes only scripts.", "Leave out --library.")
        if not many_libraries and (libraries := flags.pop("libraries")):
            overrides = _with_the_library(flags, libraries, overrides)
        is_pytest = module or flags["shell_command"] or libraries_given
        if overrides.tests.only and not is_pytest:
            raise UsageError("--test chooses among pytest's tests.", "Add --command or --library.")
        try:
            return function(overrides=overrides, **flags)
        except NeedsConsent as risk:
            if not (sys.stdin and sys.stdin.isatty()):
                raise
            if not click.confirm(f"{risk.cause}\nGo on?", err=True):
                raise UsageError("Nothing was run.", risk.next_step) from None
        return function(overrides=replace(overrides, accepts_risk=True), **flags)

    return with_overrides


def running_options_for_scripts(function: Callable[..., int]) -> Callable[..., int]:
    """Add the same, for a command that can only explain why it takes no --command and no -m."""
    return running_options(function, scripts_only=True)


scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="Run on the workers of this Dask scheduler."
)


tolerance_option = click.option(
    "--tolerance",
    type=float,
    metavar="X",
    help="Let a number differ by this share of its size.  [default: 1e-4]",
)


jobs_option = click.option(
    "--jobs",
    type=click.IntRange(1, MAX_JOBS),
    help="Make this many runs at once.  [default: fill the cores]",
)


def max_time_option(default: float) -> Callable[[Callable[..., int]], Callable[..., int]]:
    seconds = click.FloatRange(1, 10**6)
    return click.option(
        "--max-time",
        type=seconds,
        default=default,
        show_default=True,
        metavar="SECONDS",
        help="Stop after this long, and give what has been found.",
    )


def spreading_options(function: Callable[..., int]) -> Callable[..., int]:
    """Add the flags that become `jobs` and `scheduler`."""
    return jobs_option(scheduler_option(function))


def builds_options(function: Callable[..., int]) -> Callable[..., int]:
    """Add the flags that become `jaxlib` and `source`."""
    jaxlib = click.option("--jaxlib", metavar="SPEC", help="Hold one --jax fixed, and vary jaxlib.")
    source = click.option(
        "--builds",
        "source",
        metavar="DIR|URL",
        help="Use these wheels in place of releases.",
    )
    return jaxlib(source(function))


config_option = click.option(
    "--config", metavar="NAME", help="Use this configuration of a reproducer.  [default: the first]"
)
python_option = click.option(
    "--python", metavar="PATH", help="Run in this environment or interpreter, and install nothing."
)


def one_installation_options(function: Callable[..., int]) -> Callable[..., int]:
    """Add the flags that become `python`, `version` and `config`."""
    version = click.option(
        "--jax",
        "version",
        metavar="VERSION",
        help="Run on this release.  [default: your environment, or else the latest]",
    )
    return version(python_option(config_option(function)))


def sides_options(function: Callable[..., int]) -> Callable[..., int]:
    """Add the flags that become `good` and `bad`."""
    good = click.option(
        "--good",
        metavar="SIDE",
        help="Where it works: a jax release, an environment, or a list of packages.",
    )
    bad = click.option(
        "--bad",
        metavar="SIDE",
        help="Where it goes wrong, in any of those forms. --python, or one release in --jax, "
        "says the same.",
    )
    return good(bad(function))


checkout_option = click.option(
    "--checkout",
    type=click.Path(path_type=Path),
    help="Go on from the release to the commit, in this clone of jax.",
)


def _asking_if_unclear(name: str) -> Target:
    try:
        return find_target(name)
    except UnclearBlocks as unclear:
        if not (sys.stdin and sys.stdin.isatty()) or not os.path.exists(name):
            raise UsageError(printable(unclear.cause), unclear.next_step) from None
        say(printable(unclear.cause))
        numbers = click.prompt("Which to run, like 1 or 1,2", err=True).replace(" ", "")
        return _asking_if_unclear(f"{name}#{numbers}")


def named_targets(names: Sequence[str], shell_command: str | None) -> list[Target]:
    if library := click.get_current_context().meta.get("library"):
        return [library]
    if shell_command is None:
        found = map(_asking_if_unclear, names)
        targets = list({(target.path, target.fingerprint): target for target in found}.values())
        for target in targets:
            for warning in target.facts.warnings:
                say(printable(f"{target.name}: {warning}"))
        return targets
    if names:
        raise UsageError(
            f"Both --command and {names[0]!r} were given.", "Put the whole command in quotes."
        )
    return [command_target(shell_command)]


def one_target(name: str | None, shell_command: str | None) -> Target:
    if not (targets := named_targets([] if name is None else [name], shell_command)):
        raise UsageError(
            "There is nothing to run.", "Name a script or a reproducer, or give -m or --command."
        )
    return targets[0]


def mention_shell_variables(targets: Sequence[Target]) -> None:
    """Say which of the shell's tuning variables apply. With no targets, the corpus is meant."""
    if names := ", ".join(tuning_in_shell()):
        if not targets or any(target.is_ours for target in targets):
            say(f"Reproducers do not inherit {names} from your shell. Use --env to pass one on.")
            if "_isa" in f"{names} {os.environ.get('XLA_FLAGS')}".lower():
                say("To lower the instruction set for every run, set JAXREPRO_MAX_ISA=AVX2.")
        if not all(target.is_ours for target in targets):
            say(f"Your script inherits {names} from your shell; its record says so.")


def command_as_typed() -> str:
    """Give the command as it was typed, without what only concerns this machine."""
    words, typed = ["jaxrepro"], iter(sys.argv[1:])
    for word in typed:
        if word == "--":
            words += [word, *typed]
        elif word in ("--results", "--out", "--scheduler"):
            next(typed, None)
        elif word not in ("--json", "--fresh", "--resume") and not word.startswith(
            ("--results=", "--out=", "--scheduler=")
        ):
            words.append(word)
    return shell_line(Scrubber().words(words))
