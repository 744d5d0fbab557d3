"""Tiny packages in a folder, for environments that differ in known ways beside a real jax."""

import zipfile

from jaxrepro.envs.releases.spec import find_release
from jaxrepro.envs.releases.table import load_table

JAX = "0.4.38"
OURS = "jaxrepro-test-"  # so that no stranger's package of the same name is ever installed


def pins_of(version=JAX):
    return [f"{name}=={pin}" for name, pin in find_release(load_table(), version).pins.items()]


def with_an_empty_jax(folder):
    """Begin a list whose jax is empty, so that its environments take no time to build."""
    write_wheel(folder, "jax", JAX, ["jaxlib"], prefix="")
    write_wheel(folder, "jaxlib", JAX, prefix="")
    return ["--no-index", f"-f {folder}", f"jax=={JAX}", f"jaxlib=={JAX}"]


def write_wheel(folder, name, version, requires=(), source="", prefix=OURS):
    """Its module has the bare name, and its major version as V."""
    folder.mkdir(exist_ok=True)
    stem = f"{prefix}{name}".replace("-", "_")
    info = f"{stem}-{version}.dist-info"
    facts = ["Metadata-Version: 2.1", f"Name: {prefix}{name}", f"Version: {version}"]
    files = {
        f"{stem}.py": "",
        f"{name}.py": f"V = {version.partition('.')[0]}\n{source}",
        f"{info}/METADATA": "\n".join(facts + [f"Requires-Dist: {each}" for each in requires]),
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in (*files, f"{info}/RECORD"))
    with zipfile.ZipFile(folder / f"{stem}-{version}-py3-none-any.whl", "w") as archive:
        for path, text in files.items():
            archive.writestr(path, text)
