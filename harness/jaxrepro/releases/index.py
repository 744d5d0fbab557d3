"""Ask a package index which versions of a project exist (PEP 691 and 700)."""

import base64
import json
import urllib.parse
import urllib.request
from dataclasses import dataclass
from http.client import HTTPException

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


def _request(index: str, project: str) -> urllib.request.Request:
    url = urllib.parse.urlsplit(f"{index.rstrip('/')}/{project}/")
    login, _, host = url.netloc.rpartition("@")
    request = urllib.request.Request(
        url._replace(netloc=host).geturl(),
        headers={"Accept": "application/vnd.pypi.simple.v1+json"},
    )
    if login:
        token = base64.b64encode(urllib.parse.unquote(login).encode()).decode()
        request.add_unredirected_header("Authorization", f"Basic {token}")
    return request


def _version_of(filename: str) -> Version | None:
    try:
        parse = parse_wheel_filename if filename.endswith(".whl") else parse_sdist_filename
        return parse(filename)[1]
    except (InvalidWheelFilename, InvalidSdistFilename):
        return None


def uploads(project: str) -> list[Upload]:
    """Each version's first upload, oldest version first."""
    try:
        request = _request(configured_index() or DEFAULT_INDEX, project)
        with urllib.request.urlopen(request, timeout=30) as response:
            files = sorted(json.load(response)["files"], key=lambda file: file["upload-time"])
    except (OSError, HTTPException) as error:
        raise Trouble(
            f"The package index cannot be reached: {error}.",
            "Check the network, or name a mirror in UV_DEFAULT_INDEX.",
        ) from error
    except (ValueError, KeyError, TypeError) as error:
        raise Trouble(
            "The package index does not give upload times as JSON (PEP 700).",
            "Name one that does in UV_DEFAULT_INDEX.",
        ) from error
    found: dict[Version, Upload] = {}
    for file in files:
        if (version := _version_of(file["filename"])) and version not in found:
            uploaded = file["upload-time"][:19] + "Z"
            python = file.get("requires-python") or ""
            found[version] = Upload(version, uploaded, python, bool(file.get("yanked")))
    return [found[version] for version in sorted(found)]
