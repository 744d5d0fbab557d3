"""Secrets planted in many ways, and a search for them in every file that jaxrepro then writes."""

import json
import os
import subprocess
import sys
import tarfile
from pathlib import Path

SECRETS = {
    way: f"Zq{index:02}xPlanted7"
    for index, way in enumerate(
        (
            *("env flag", "inherited", "odd name", "argument", "argument with =", "override"),
            *("command prefix", "login in a variable", "query", "package URL", "header"),
            *("printed setting", "literal in the source", "exception"),
            *("default of an option", "comment", "own module", "dotenv", "split", "magic"),
            *("shell line", "settings file"),
        )
    )
} | {"shape": "hf_" + "Ab1" * 12, "quoted when printed": "Zq99 x/Planted+7"}
SCRIPT = f"""
import argparse, os, sys, urllib.parse, vault
# export WANDB_API_KEY={SECRETS["comment"]}
parser = argparse.ArgumentParser()
parser.add_argument("--api-key", default="{SECRETS["default of an option"]}")
print(parser.get_default("api_key"), vault.LOGIN["password"], vault.in_files())
print("db_pass = " + "{SECRETS["split"][:4]}" + "{SECRETS["split"][4:]}")
api_key = "{SECRETS["literal in the source"]}"
print(sys.argv, *map(os.getenv, ("HF_TOKEN", "GITHUB_PAT", "OPENAI_APIKEY", "RUN_TOKEN")))
print(urllib.parse.urlsplit(os.environ["DATABASE"]).password, open("fetched.txt").read())
print(urllib.parse.quote(os.environ["DB_PASS"], safe=""))
raise RuntimeError(f"refused: {{os.environ['AUTHORIZATION'].split()[1]}}")
"""
VAULT = f"""
LOGIN = {{"user": "al", "password": "{SECRETS["own module"]}"}}
def in_files():
    return open(".env").read().split("=")[1], open("site.yaml").read().split()[1]
"""
CELLS = (
    f"%env SERVICE_KEY={SECRETS['magic']}",
    f"!echo --token {SECRETS['shell line']} | cut -d' ' -f2\nraise RuntimeError",
)
FETCHED = f"""
GET https://127.0.0.1/data?split=train&token={SECRETS["query"]}
Authorization: Bearer {SECRETS["header"]}
{{'wandb_api_key': '{SECRETS["printed setting"]}'}} {SECRETS["shape"]}
"""
SHELL = {
    "GITHUB_PAT": SECRETS["inherited"],
    "OPENAI_APIKEY": SECRETS["odd name"],
    "DATABASE": f"postgres://app:{SECRETS['login in a variable']}@127.0.0.1/runs",
    "DB_PASS": SECRETS["quoted when printed"],
    "AUTHORIZATION": f"Bearer {SECRETS['exception']}",
    "UV_HTTP_RETRIES": "0",
}


def write_everything(folder: Path) -> list[Path]:
    """Run each command that writes a file, and give those files."""
    (folder / "train.py").write_text(SCRIPT)
    (folder / "fetched.txt").write_text(FETCHED)
    (folder / "vault.py").write_text(VAULT)
    (folder / ".env").write_text(f"SMTP_PASSWORD={SECRETS['dotenv']}")
    (folder / "site.yaml").write_text(f"secret: {SECRETS['settings file']}")
    cell = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
    cells = [cell | {"source": source} for source in CELLS]
    notebook = {"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}
    (folder / "study.ipynb").write_text(json.dumps(notebook))
    here = ("--python", sys.executable, "--env", f"HF_TOKEN={SECRETS['env flag']}")
    args = ("--", "--hf-token", SECRETS["argument"], f"--password={SECRETS['argument with =']}")
    args += (f"wandb.api_key={SECRETS['override']}", "--config=site.yaml")
    prefixed = f"RUN_TOKEN='{SECRETS['command prefix']}' python train.py site.yaml"
    private = f"mine @ https://me:{SECRETS['package URL']}@127.0.0.1:9/mine-1-py3-none-any.whl"

    def files(name):
        return "--junit", f"out/{name}.xml", "--markdown", f"out/{name}.md"

    for words in (
        ("run", "train.py", *here, *files("script"), *args),
        ("run", "--command", prefixed, *here, *files("command")),
        ("run", "train.py", "--jax", "0.4.38", "--with", private, *files("package")),
        ("triage", "train.py", *here, "--archive", "--out", "out/triage", *args),
        ("triage", "study.ipynb", *here, "--archive", "--out", "out/triage"),
        ("report", "--out", "out/site"),
    ):
        subprocess.run(
            [Path(sys.executable).with_name("jaxrepro"), *words],
            cwd=folder,
            env=os.environ | SHELL | {"JAXREPRO_RESULTS": str(folder / "out/store")},
            capture_output=True,
        )
    return [path for path in (folder / "out").rglob("*") if path.is_file()]


def text_of(path: Path) -> str:
    if path.suffix != ".gz":
        return path.read_text()
    with tarfile.open(path) as archive:
        return "".join(archive.extractfile(member).read().decode() for member in archive)


def leaks(files: list[Path]) -> set[tuple[str, str]]:
    """Each way of planting whose secret is found, with the file."""
    marks = {way: secret[:4] if secret[0] == "Z" else secret for way, secret in SECRETS.items()}
    texts = {path.name: text_of(path) for path in files}
    return {(way, name) for way, mark in marks.items() for name in texts if mark in texts[name]}
