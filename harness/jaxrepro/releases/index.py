"""Ask a package index which versions of a project exist (PEP 691 and 700)."""

import base64
import json
import urllib.parse
import urllib.request
from dataclasses import dataclass
from http.client import HTTPException
from typing import Any

from packaging.utils import (
    InvalidSdistFilename,
    InvalidWheelFilename,
    parse_sdist_filename,
    parse_wheel_filename,
)
from packaging.version import Version

from jaxrepro.errors import Trouble
from jaxrepro.processes.uv import configured_index

DEFAULT_INDEX = "https://pypi.org/simple"


@dataclass(frozen=True)
class Upload:
    version: Version
    uploaded: str
    requires_python: str
    yanked: bool


def _project_url(project: str) -> str:
    return f"{(configured_index() or DEFAULT_INDEX).rstrip('/')}/{project}/"


def get(address: str, accept: str = "*/*") -> bytes:
    url = urllib.parse.urlsplit(address)
    login, _, host = url.netloc.rpartition("@")
    try:
        request = urllib.request.Request(
            url._replace(netloc=host).geturl(), None, {"Accept": accept}
        )
        if login:
            token = base64.b64encode(urllib.parse.unquote(login).encode()).decode()
            request.add_unredirected_header("Authorization", f"Basic {token}")
        with urllib.request.urlopen(request, timeout=30) as response:
            return bytes(response.read())
    except (OSError, HTTPException, ValueError) as error:
        raise Trouble(
            f"The package index cannot be reached: {error}.",
            "Check the network, or name a mirror in UV_DEFAULT_INDEX.",
        ) from error


def _files(project: str) -> list[dict[str, Any]]:
    """In the order of their upload."""
    listing = get(_project_url(project), "application/vnd.pypi.simple.v1+json")
    try:
        return sorted(json.loads(listing)["files"], key=lambda file: file["upload-time"])
    except (ValueError, KeyError, TypeError) as error:
        raise Trouble(
            "The package index does not give upload times as JSON (PEP 700).",
            "Name one that does in UV_DEFAULT_INDEX.",
        ) from error


def download(project: str, filename: str) -> bytes:
    for file in _files(project):
        if file["filename"] == filename:
            return get(urllib.parse.urljoin(_project_url(project), file["url"]))
    raise Trouble(f"The package index has no {filename}.", "Name another in UV_DEFAULT_INDEX.")


def _version_of(filename: str) -> Version | None:
    try:
        parse = parse_wheel_filename if filename.endswith(".whl") else parse_sdist_filename
        return parse(filename)[1]
    except (InvalidWheelFilename, InvalidSdistFilename):
        return None


def uploads(project: str) -> list[Upload]:
    """Each version's first upload, oldest version first."""
    found: dict[Version, Upload] = {}
    for file in _files(project):
        if (version := _version_of(file["filename"])) and version not in found:
            uploaded = file["upload-time"][:19] + "Z"
            python = file.get("requires-python") or ""
            found[version] = Upload(version, uploaded, python, bool(file.get("yanked")))
    return [found[version] for version in sorted(found)]
