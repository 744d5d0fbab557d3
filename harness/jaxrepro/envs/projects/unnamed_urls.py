"""Find out which package a bare URL holds, such as git+https://host/repository."""

from dataclasses import replace

from packaging.requirements import Requirement

from jaxrepro.envs.projects.listing import Listing, without_login
from jaxrepro.envs.resolve import Resolver, as_project
from jaxrepro.system.errors import CannotInstall
from jaxrepro.system.processes.uv import uv


def _requirement_for(url: str, resolver: Resolver) -> Requirement:
    """Have uv fetch it and read its name. A repository is often not named as its package is."""
    with as_project([], resolver.settings) as (file, of_project):
        (wanted := file.with_name("url.txt")).write_text(url, "utf-8")
        plain = "--quiet", "--no-deps", "--no-header", "--no-annotate"
        python = f"--python={resolver.python.path}"
        uv(
            "pip",
            "compile",
            wanted,
            *plain,
            python,
            *of_project,
            "-o",
            "pin.txt",
            doing="read a URL",
        )
        return Requirement(file.with_name("pin.txt").read_text("utf-8").strip())


def with_urls_named(listing: Listing, resolver: Resolver) -> Listing:
    """Give the list with a requirement for each bare URL that can be read."""
    requirements, left_out = listing.requirements[:], listing.left_out[:]
    for url in listing.unnamed:
        try:
            requirements.append(_requirement_for(url, resolver))
        except CannotInstall:
            left_out.append(f"{without_login(url)} (a URL that gives no package)")
    return replace(listing, requirements=requirements, left_out=left_out, unnamed=[])
