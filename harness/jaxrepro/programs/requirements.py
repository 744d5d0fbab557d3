"""The parts of a requirement."""

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

IN_EVERY_RELEASE = ("jax", "jaxlib", "numpy", "ml-dtypes", "opt-einsum")
IN_OLDER_RELEASES = ("scipy",)  # jax required these once, so programs often do not declare them


def name_of(requirement: Requirement | str) -> str:
    parsed = Requirement(requirement) if isinstance(requirement, str) else requirement
    return str(canonicalize_name(parsed.name))


def version_in(pin: Requirement) -> str | None:
    exact = (rule.version for rule in pin.specifier if rule.operator in ("==", "==="))
    return next((version for version in exact if "*" not in version), None)
