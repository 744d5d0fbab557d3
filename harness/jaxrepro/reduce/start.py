"""The program as one file that holds its own modules, arguments and settings."""

import ast
import os
import re
import shlex
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from jaxrepro.envs.projects.carry import source_folders
from jaxrepro.envs.projects.project_files import home_folder_of, project_root
from jaxrepro.envs.projects.uses import well_known
from jaxrepro.programs.facts import Facts
from jaxrepro.programs.source import read_source
from jaxrepro.programs.targets import MODULE_PREFIX, Target, find_target
from jaxrepro.reduce.rewriting.cells import plain_python
from jaxrepro.reduce.rewriting.from_pytest import calling_the_tests
from jaxrepro.reduce.rewriting.from_variables import with_secrets_moved
from jaxrepro.reduce.rewriting.layout import formatted, lines_of_code
from jaxrepro.reduce.rewriting.one_file import Joined, in_order
from jaxrepro.reduce.rewriting.tidy import with_imports
from jaxrepro.reduce.rewriting.trees import statements
from jaxrepro.run.job import Job, Overrides
from jaxrepro.run.privacy.secrets import (
    HIDDEN,
    MIN_LENGTH,
    Span,
    is_secret,
    logins_in,
    recognised_in,
)
from jaxrepro.run.privacy.source_secrets import secrets_in
from jaxrepro.run.privacy.text_secrets import named_secrets
from jaxrepro.run.recording import scrubber_for
from jaxrepro.run.tests.choice import Choice
from jaxrepro.run.variables import inherited_tuning
from jaxrepro.system.errors import UsageError

MAX_LINES = 5000
_WORD = r"""(?:[\w./:=,+@%-]|'[^']*'|"[^"$`\\]*")+"""  # that no shell would expand
_PLAIN_COMMAND = re.compile(
    rf"(?P<variables>(?:\w+={_WORD} +)*)python[\d.]* +(?:-u +)?(?P<module>-m +)?"
    rf"(?P<words>(?!-){_WORD}(?: +{_WORD})*)"
)
_READ_BEFORE_THE_PROGRAM = ("PYTHON", "LD_", "MALLOC_")


@dataclass(frozen=True)
class Start:
    text: str
    lines: int  # of the program and its modules
    job: Job  # with none of the settings that the text now holds
    notes: list[str]
    is_a_test: bool  # then the text, and not pytest, is what must show the bug


def python_program(target: Target, overrides: Overrides) -> tuple[Target, Overrides]:
    """Turn a command into the script or module that it starts, with its variables and arguments."""
    if only := overrides.tests.only:
        facts = Facts(dependencies=target.facts.dependencies)
        program = replace(find_target(f"{MODULE_PREFIX}pytest"), facts=facts)
        program = replace(program, library=target.library, folder=target.folder)
        return program, replace(overrides, args=only, tests=Choice())
    if target.command is None:
        return target, overrides
    command = re.sub(r"^((?:\w+=\S* +)*)pytest\b", r"\1python -m pytest", target.command.strip())
    if not (plain := _PLAIN_COMMAND.fullmatch(command)):
        raise UsageError(
            "Only Python source can be reduced, and that command is more than one Python program.",
            "Name the script, the module with -m, or one test with --command 'pytest FILE::NAME'.",
        )
    name, *args = shlex.split(plain["words"])
    env = overrides.env | dict(word.split("=", 1) for word in shlex.split(plain["variables"]))
    program = find_target(MODULE_PREFIX + name if plain["module"] else name)
    return program, replace(overrides, env=env, args=(*args, *overrides.args))


def _test_file_as_script(args: Sequence[str], within: Path) -> tuple[str, Path]:
    named = [word.split("::") for word in args if re.match(r"[^-].*\.py(::|$)", word)]
    if len(named) != 1 or "-k" in args:
        raise UsageError(
            "pytest must be given one file, or one test in it.",
            "Name it like --test tests/test_model.py::test_loss, without -k.",
        )
    file = within / named[0][0]
    above = (each / "conftest.py" for each in file.parents[::-1] if each.is_relative_to(within))
    sources = list(map(read_source, [*filter(os.path.isfile, above), file]))
    return calling_the_tests(sources, named[0][1:]), file


def _joined(job: Job) -> Joined:
    target = job.target
    path = (inherited_tuning(target) | job.config.env).get("PYTHONPATH", "").split(os.pathsep)
    root = None if target.is_ours else project_root(target)
    folders = [home_folder_of(target), *source_folders(root), *map(Path, filter(None, path))]
    libraries = {*sys.stdlib_module_names, *well_known(), "jax", "numpy", "scipy"}
    if target.module == "pytest":
        source, tests = _test_file_as_script(job.config.args, home := home_folder_of(target))
        is_in_a_package = (tests.parent / "__init__.py").exists()
        package = (
            ".".join(Path(os.path.relpath(tests.parent, home)).parts) if is_in_a_package else ""
        )
        # A library stays a package that the script imports.
        return Joined(
            source, tests, package, [] if target.library else [*folders, tests.parent], libraries
        )
    if target.module:
        stem = target.module.replace(".", "/")
        files = (top / (stem + ending) for top in folders for ending in (".py", "/__main__.py"))
        if (file := next(filter(os.path.isfile, files), None)) is None:
            raise UsageError(
                f"The source of {target.module} is not in this folder or project.",
                "Run from the folder that holds it.",
            )
        is_a_package = file.name == "__main__.py" and not stem.endswith("__main__")
        package = target.module if is_a_package else target.module.rpartition(".")[0]
        return Joined(read_source(file), file, package, folders, libraries)
    assert target.path
    cells = target.document.cells if target.document and target.is_notebook else ()
    file = Path(target.path.name) if cells else target.path
    return Joined(
        plain_python(cells) if cells else target.source or "", file, "", folders, libraries
    )


def _without_secrets(text: str, job: Job) -> tuple[str, dict[str, str]]:
    """The text with each secret read from a variable, and those variables."""
    scrub, values = scrubber_for(job), {found.value for found in secrets_in(text)}

    def find(string: str) -> list[Span]:
        if string in values:
            return [(0, len(string))]
        # A short one, like "123", counts only where it stands beside its name.
        beside = (span for span in named_secrets(string) if string[slice(*span)] in values)
        long = (value for value in values if len(value) >= 2 * MIN_LENGTH)
        within = (m.span() for value in long for m in re.finditer(re.escape(value), string))
        shaped = *recognised_in(string), *logins_in(string)
        return [*beside, *within, *shaped, *scrub.known_in(string)]

    return with_secrets_moved(text, find, HIDDEN)


def as_one_file(job: Job) -> Start:
    joined, config, is_a_test = _joined(job), job.config, job.target.module == "pytest"
    if (lines := sum(lines_of_code(each.source) for each in joined.modules.values())) > MAX_LINES:
        raise UsageError(
            f"The program and its modules have {lines} lines of code. The limit is {MAX_LINES}.",
            "Write a script that imports only the part that fails, and reduce that.",
        )
    variables = inherited_tuning(job.target) | config.env
    outside = {
        name: value
        for name, value in variables.items()
        if name.startswith(_READ_BEFORE_THE_PROGRAM) or is_secret(name, value)
    }
    first = [
        f"import os; os.environ[{k!r}] = {v!r}" for k, v in variables.items() if k not in outside
    ]
    # A full path stays an argument, where a private copy can follow it and no reader sees it.
    has_a_path = not is_a_test and any(re.match(r"([^=]*=)?/", word) for word in config.args)
    if config.args and not (is_a_test or has_a_path):
        first.append(f"import sys; sys.argv[1:] = {list(config.args)!r}")
    if job.target.is_notebook and job.target.path and job.target.path.parent != Path.cwd():
        first.append(f"import os; os.chdir({os.path.relpath(job.target.path.parent)!r})")
    body = in_order([*statements("\n".join(first)), *joined.body])
    updates = [f"import jax; jax.config.update({k!r}, {v!r})" for k, v in config.options.items()]
    tree = with_imports(ast.Module(body, []), updates)
    outside.pop("PYTHONPATH", None)
    bare = replace(job, stated=replace(job.stated, env={}, options={}, args=()), shell={})
    notes = [f"Its runs also had these variables: {', '.join(outside)}."] if outside else []
    notes += ["Its runs also had your arguments."] * has_a_path
    text, secrets = _without_secrets(ast.unparse(tree), job)
    bare = bare.with_overrides(env=outside | secrets, options={}, args=config.args * has_a_path)
    return Start(formatted(text), lines, bare, notes, is_a_test)
