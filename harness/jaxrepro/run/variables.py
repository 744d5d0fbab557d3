"""The environment variables that a job gets, and those that its record names."""

import os
import re
from collections.abc import Mapping

from jaxrepro.envs.environment import Environment
from jaxrepro.programs.targets import Target
from jaxrepro.system.machine import instruction_limit

# These change what jax, XLA, BLAS or Python does. A reproducer never inherits them.
_TUNING = re.compile(
    r"(JAX|XLA|TF_(CPP|XLA|GPU|FORCE|NUM|ENABLE|CUDNN)|PJRT|OMP|GOMP|KMP|MKL|DNNL|ONEDNN|NPY|GLOO|LIBTPU|TPU|MALLOC)_\w+"
    r"|NCCL_(?!VERSION$)\w+"  # NVIDIA's images set this one as a label
    r"|\w+_(NUM|MAX|MAXIMUM)_THREADS|OPENBLAS_(THREAD_TIMEOUT|MAIN_FREE)|NPROC|ENABLE_PJRT_\w+"
    r"|PYTHON(PATH|OPTIMIZE|WARNINGS|MALLOC|DEVMODE|TRACEMALLOC|HASHSEED|SAFEPATH|_GIL)"
)
# These describe the machine, so every job inherits them and every record names them.
_MACHINE = re.compile(
    r"OPENBLAS_(CORETYPE|L2_SIZE)|(CUDA|HIP|ROCR)_VISIBLE_DEVICES|LD_(PRELOAD|LIBRARY_PATH)"
)
# These would point the child at another installation, keep it from exiting, or make its pytest
# look like part of a test.
_NEVER = re.compile(
    r"PYTHON(HOME|INSPECT|EXECUTABLE|PYCACHEPREFIX)|JAXREPRO_(RUN_DIR|GUARD|TURNS)"
    r"|PYTEST_CURRENT_TEST"
)
_GRPC_PROXIES = ("grpc_proxy", "https_proxy", "http_proxy")  # in the order that gRPC reads them


def tuning_in_shell() -> list[str]:
    return sorted(filter(_TUNING.fullmatch, os.environ))


def settings_in(variables: Mapping[str, str]) -> dict[str, str]:
    """Pick the variables that can change a result."""
    names = (name for name in variables if _TUNING.fullmatch(name) or _MACHINE.fullmatch(name))
    return {name: variables[name] for name in sorted(names)}


def inherited_tuning(target: Target) -> dict[str, str]:
    return {name: os.environ[name] for name in ([] if target.is_ours else tuning_in_shell())}


def _inherited(target: Target, shell: Mapping[str, str] | None) -> dict[str, str]:
    """Give the variables that a job takes from the shell.

    `shell` is the tuning of another machine's shell, to use in place of this one's.
    """
    neutral = {
        name: value
        for name, value in os.environ.items()
        if not _NEVER.fullmatch(name) and not _TUNING.fullmatch(name)
    }
    return neutral | dict(inherited_tuning(target) if shell is None else shell)


def inherited_settings(target: Target, shell: Mapping[str, str] | None = None) -> dict[str, str]:
    return settings_in(_inherited(target, shell))


def child_variables(
    target: Target,
    environment: Environment,
    stated: Mapping[str, str],
    shell: Mapping[str, str] | None = None,
) -> dict[str, str]:
    variables = _inherited(target, shell)
    path = variables.get("PATH", os.defpath)
    variables["PATH"] = f"{environment.python.parent}{os.pathsep}{path}"
    # Buffered output would be lost with the process, and its end is the best clue.
    variables["PYTHONUNBUFFERED"] = "1"
    if environment.managed:
        variables["VIRTUAL_ENV"] = str(environment.prefix)
    if limit := instruction_limit():
        variables |= limit.variables
    # Reproducers talk only to loopback, and the gRPC in older releases ignores no_grpc_proxy.
    for name in _GRPC_PROXIES if target.is_ours else ():
        variables.pop(name, None)
    return variables | dict(stated)


def grpc_proxy_in(variables: Mapping[str, str]) -> str | None:
    """The name of the variable that gives gRPC a proxy."""
    return next(filter(variables.get, _GRPC_PROXIES), None)
