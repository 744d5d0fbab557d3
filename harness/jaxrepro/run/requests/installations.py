"""From --jax, --jaxlib, --builds and --python to the installations where jobs run."""

from jaxrepro.envs.environment import existing_environment
from jaxrepro.envs.releases.builds import over_jaxlibs
from jaxrepro.envs.releases.spec import select
from jaxrepro.envs.releases.table import Build, ReleaseTable, load_table
from jaxrepro.envs.releases.wheels import table_of_builds
from jaxrepro.run.job import Installation, Overrides
from jaxrepro.system.errors import UsageError


def candidate_builds(
    spec: str | None, jaxlib: str | None, source: str | None, *, default: str
) -> list[Build]:
    releases = load_table()
    table = table_of_builds(source, releases) if source is not None else releases
    if jaxlib is None:
        return select(table, ("all" if source else default) if spec is None else spec)
    fixed = select(releases, "latest" if spec is None else spec)
    if len(fixed) != 1:
        raise UsageError(
            "--jaxlib holds jax fixed, but --jax names several.", "Give --jax one release."
        )
    donors = table if source is not None else table.merged_with(ReleaseTable(fixed, {}))
    return over_jaxlibs(fixed[0], donors, jaxlib)


def chosen_installations(
    spec: str | None,
    python: str | None,
    overrides: Overrides,
    jaxlib: str | None = None,
    source: str | None = None,
) -> list[Installation]:
    if python is None:
        return list(candidate_builds(spec, jaxlib, source, default="latest"))
    if (spec, jaxlib, source) != (None, None, None):
        raise UsageError(
            "--python and --jax, --jaxlib or --builds exclude each other.", "Give one of them."
        )
    if overrides.packages or overrides.projects:
        raise UsageError(
            "--with cannot be used with --python, which installs nothing.",
            "Install the package there yourself, or use --jax.",
        )
    return [existing_environment(python)]
