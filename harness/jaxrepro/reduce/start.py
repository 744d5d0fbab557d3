"""The program as one file that holds its own modules, arguments and settings."""

import ast
import os
import re
import shlex
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from jaxrepro.corpus.source import read_source
from jaxrepro.corpus.targets import MODULE_PREFIX, Target, find_target
from jaxrepro.errors import UsageError
from jaxrepro.rewriting.cells import plain_python
from jaxrepro.rewriting.from_pytest import calling_the_tests
from jaxrepro.rewriting.layout import formatted, lines_of_code
from jaxrepro.rewriting.one_file import Joined, in_order
from jaxrepro.rewriting.tidy import with_imports
from jaxrepro.rewriting.trees import statements
from jaxrepro.runner.job import Job, Overrides
from jaxrepro.runner.secrets import is_secret
from jaxrepro.runner.variables import inherited_tuning
from jaxrepro.setups.carry import source_folders
from jaxrepro.setups.project_files import home_folder_of, project_root
from jaxrepro.setups.uses import well_known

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
    """For a command, the script or module that it starts, with its variables and arguments."""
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
    program = find_target(MODULE_PREFIX * bool(plain["module"]) + name)
    return program, replace(overrides, env=env, args=(*args, *overrides.args))


def _test_file_as_script(args: Sequence[str]) -> tuple[str, Path]:
    named = [word.split("::") for word in args if re.match(r"[^-].*\.py(::|$)", word)]
    if len(named) != 1 or "-k" in args:
        raise UsageError(
            "pytest must be given one file, or one test in it.",
            "Name it like tests/test_model.py::test_loss, without -k.",
        )
    file, within = Path(named[0][0]).absolute(), Path.cwd()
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
        source, tests = _test_file_as_script(job.config.args)
        is_in_a_package = (tests.parent / "__init__.py").exists()
        package = ".".join(Path(os.path.relpath(tests.parent)).parts) * is_in_a_package
        return Joined(source, tests, package, [*folders, tests.parent], libraries)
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
    first += [f"import sys; sys.argv[1:] = {list(config.args)!r}"] * bool(
        config.args and not is_a_test
    )
    if job.target.is_notebook and job.target.path and job.target.path.parent != Path.cwd():
        first.append(f"import os; os.chdir({os.path.relpath(job.target.path.parent)!r})")
    body = in_order([*statements("\n".join(first)), *joined.body])
    updates = [f"import jax; jax.config.update({k!r}, {v!r})" for k, v in config.options.items()]
    tree = with_imports(ast.Module(body, []), updates)
    outside.pop("PYTHONPATH", None)
    bare = replace(job, stated=replace(job.stated, env={}, options={}, args=()), shell={})
    notes = [f"Its runs also had these variables: {', '.join(outside)}."] * bool(outside)
    bare = bare.with_overrides(env=outside, options={}, args=())
    return Start(formatted(ast.unparse(tree)), lines, bare, notes, is_a_test)
