"""Make asv's published site work with no network.

asv loads its scripts from CDNs. Up to 0.5.1 it shipped them, each with its licence in its header,
so they come from that source archive on the package index.
"""

import hashlib
import io
import re
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path

from jaxrepro.envs.releases.index import download
from jaxrepro.system import paths
from jaxrepro.system.errors import Trouble

_ARCHIVE = "asv-0.5.1.tar.gz"
_SHA256 = "805fc3cc46c0bcf3e7baeaa16a12e4b92f1276c25490db4cb80fc541afa52bfc"
_LOCAL_NAMES = {
    "jquery-3.3.1.min.js": "jquery-3.3.1.min.js",
    "jquery.flot.min.js": "jquery.flot-0.8.3.min.js",
    "jquery.flot.time.min.js": "jquery.flot-0.8.3.time.min.js",
    "jquery.flot.selection.min.js": "jquery.flot-0.8.3.selection.min.js",
    "jquery.flot.categories.min.js": "jquery.flot-0.8.3.categories.min.js",
    "jquery.flot.orderBars.js": "jquery.flot.orderBars.js",
    "stupidtable.min.js": "stupidtable.js",
    "md5.min.js": "md5.js",
    "bootstrap.min.js": "bootstrap-3.1.0.min.js",
    "bootstrap.min.css": "bootstrap-3.1.0.min.css",
}
_FROM_CDN = re.compile(r'(src|href)="https://[^"]*/([^"/]+)" integrity="[^"]*" crossorigin="[^"]*"')


def web_assets() -> Path:
    """Fetched once, by `make setup` or the first publish."""
    folder = paths.cache_dir() / "asv-web"
    if not folder.is_dir():
        data = download("asv", _ARCHIVE)
        if hashlib.sha256(data).hexdigest() != _SHA256:
            raise Trouble(f"{_ARCHIVE} from the index is not the known file.", "Check your mirror.")
        folder.parent.mkdir(parents=True, exist_ok=True)
        with (
            tarfile.open(fileobj=io.BytesIO(data)) as archive,
            tempfile.TemporaryDirectory(dir=folder.parent) as scratch,
        ):
            (whole := Path(scratch, "whole")).mkdir()
            for name in _LOCAL_NAMES.values():
                member = archive.extractfile(f"asv-0.5.1/asv/www/vendor/{name}")
                assert member
                (whole / name).write_bytes(member.read())
            if not folder.is_dir():
                whole.rename(folder)
    return folder


def use_local_assets(site: Path) -> None:
    shutil.copytree(web_assets(), site / "vendor", dirs_exist_ok=True)
    page = site / "index.html"
    page.write_text(
        _FROM_CDN.sub(lambda m: f'{m[1]}="vendor/{_LOCAL_NAMES[m[2]]}"', page.read_text())
    )


if __name__ == "__main__":
    try:
        web_assets()
    except Trouble as trouble:
        print(f"asv's site will need a network until this works: {trouble}", file=sys.stderr)
