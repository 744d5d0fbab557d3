"""Mirrors and private indexes, served on loopback to the real uv."""

import base64
import contextlib
import io
import json
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from conftest import HERE, Workspace

WHEEL = "in_house-1.0-py3-none-any.whl"
JAX_WHEEL = "jax-99-py3-none-any.whl"


def wheel():
    data, info = io.BytesIO(), "in_house-1.0.dist-info"
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr("in_house.py", "")
        archive.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\nName: in-house\nVersion: 1.0")
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr(f"{info}/RECORD", "")
    return data.getvalue()


@contextlib.contextmanager
def index(*, login=None, dated=True):
    """It has in-house 1.0, and lists jax 99. Under /only it has the first alone."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            listed = {"/in-house/": WHEEL, "/only/in-house/": WHEEL, "/jax/": JAX_WHEEL}
            name = listed.get(self.path)
            file = {"filename": name, "url": f"/{name}", "hashes": {}}
            file |= {"upload-time": "2020-01-01T00:00:00Z"} if dated else {}
            body = json.dumps({"files": [file]}).encode() if name else wheel()
            wanted = login and f"Basic {base64.b64encode(login.encode()).decode()}"
            found = 200 if name or self.path.endswith(WHEEL) else 404
            self.send_response(401 if login and self.headers["Authorization"] != wanted else found)
            self.send_header("Content-Type", "application/vnd.pypi.simple.v1+json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def in_house(table="", uses_jax=False):
    lines = ['dependencies = ["in-house"]', "[tool.jaxrepro]", f"jax = {str(uses_jax).lower()}"]
    block = "".join(f"# {line}\n" for line in ("/// script", *lines, *table.split("\n"), "///"))
    return block + "import in_house\n"


@pytest.fixture(autouse=True)
def own_settings(jaxrepro):
    for name in ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL", "PIP_CONFIG_FILE"):
        jaxrepro.env.pop(name, None)
    jaxrepro.env["XDG_CONFIG_HOME"] = str(jaxrepro.folder / "config")
    jaxrepro.env["JAXREPRO_CACHE"] = str(jaxrepro.folder / "cache")


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("uv.toml", '[[index]]\nurl = "{}"\ndefault = true'),
        ("pyproject.toml", '[[tool.uv.index]]\nname = "ours"\nurl = "{}"'),
        ("config/uv/uv.toml", '[pip]\nindex-url = "{}"'),
        ("config/pip/pip.conf", "\ufeff[global]\r\nindex-url = {}\r\n"),
        (None, "ours={}"),
    ],
)
def test_a_mirror_is_followed_wherever_it_is_named(jaxrepro, file, text):
    with index() as url:
        if file:
            jaxrepro.script(text.format(url), file)
        else:
            jaxrepro.env["UV_DEFAULT_INDEX"] = text.format(url)
        jaxrepro("run", jaxrepro.script(in_house()), status=0)
        assert "jax 99 is new" in jaxrepro("doctor").stdout


def test_an_index_that_wants_a_login_is_named_as_such(jaxrepro):
    script = jaxrepro.script(in_house())
    with index(login="me:pw") as url:
        env = {"UV_DEFAULT_INDEX": f"ours={url}"}
        assert "wants a login" in jaxrepro("run", script, env=env, status=3).stderr
        assert "wants a login" in jaxrepro("releases", "--refresh", env=env, status=3).stderr
        env |= {"UV_INDEX_OURS_USERNAME": "me", "UV_INDEX_OURS_PASSWORD": "pw"}
        jaxrepro("run", script, env=env, status=0)
        assert "jax 99 is new" in jaxrepro("doctor", env=env).stdout


def test_a_private_index_with_no_dates_beside_a_release(jaxrepro):
    jaxrepro.env = Workspace(jaxrepro.folder).env  # the usual cache and index, which have jax
    with index(dated=False) as url:
        table = f'[[tool.uv.index]]\nname = "ours"\nurl = "{url}"\nexplicit = true'
        table += '\n[tool.uv.sources]\nin-house = { index = "ours" }'
        flags = (jaxrepro.script(in_house("", True)), "--jax", "0.4.38")
        result = jaxrepro("run", *flags, env={"UV_INDEX": f"{url}/only"}, status=3)
        own = jaxrepro.script(in_house(table, True))
        (record,) = jaxrepro("run", own, "--jax", "0.4.38", "--json", status=0).lines
    assert record["packages"].items() >= {"in-house": "1.0", "numpy": "2.2.0"}.items()
    assert "no upload times" in result.stderr


def test_a_scripts_own_sources_are_used(jaxrepro):
    (jaxrepro.folder / "sub").mkdir()
    (jaxrepro.folder / "sub" / WHEEL).write_bytes(wheel())
    by_path = f'[tool.uv]\nexclude-newer = "2001-01-01"\nsources.in-house.path = "{WHEEL}"'
    result = jaxrepro("run", jaxrepro.script(in_house(by_path), "sub/local.py"), status=0)
    assert "exclude-newer is ignored" in result.stderr


def test_a_block_that_is_not_closed_is_ignored_with_a_warning(jaxrepro):
    script = jaxrepro.script('# /// script\n# dependencies = ["no-such-package"]\nx = 1')
    assert "line 1 is ignored" in jaxrepro("run", script, *HERE, status=0).stderr
