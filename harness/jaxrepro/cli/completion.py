"""What the shell offers for a target and for a SPEC."""

import re

import click
from click.shell_completion import CompletionItem

from jaxrepro.envs.releases.table import load_table
from jaxrepro.programs.targets import corpus_files


def complete_target(ctx: click.Context, incomplete: str) -> list[CompletionItem]:
    names = [CompletionItem(name) for name in corpus_files() if name.startswith(incomplete)]
    return names or [CompletionItem(incomplete, type="file")]


def complete_spec(ctx: click.Context, incomplete: str) -> list[CompletionItem]:
    last = re.split(r",|\.\.", incomplete)[-1]
    words = [*(release.version for release in load_table().releases), "latest", "all"]
    return [CompletionItem(incomplete.removesuffix(last) + w) for w in words if w.startswith(last)]


def add_completion(command: click.Command) -> None:
    for param in command.params:
        if isinstance(param, click.Argument) and param.name in ("name", "names", "what", "given"):
            param.shell_complete = complete_target  # type: ignore[method-assign]
        elif {"--jax", "--good", "--bad", "--releases"} & set(param.opts):
            param.shell_complete = complete_spec  # type: ignore[method-assign]
