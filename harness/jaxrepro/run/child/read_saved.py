"""Read the files that a program saved, with the libraries of its environment.

It is given a JSON file of names, each with a path and a stem. For each that it can read it prints
one line of JSON, and writes the arrays and the text beside the given file.
"""

from __future__ import annotations

import contextlib
import gzip
import importlib.util
import io
import json
import pickle
import sqlite3
import sys
from collections.abc import Iterator, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any, BinaryIO

np: Any = import_module("numpy")
# Their classes are plain data. Any other gets a stand-in, so that none of the program's code runs.
DATA_LIBRARIES = ("numpy", "ml_dtypes", "pandas", "pyarrow", "collections", "datetime", "_codecs")
MAX_DEPTH = 40


class StandIn:
    """It only keeps what the pickle gives it."""

    is_a_librarys = False
    parts: dict[Any, Any]

    def __new__(cls, *args: Any, **keywords: Any) -> StandIn:
        made = super().__new__(cls)
        made.parts = {**dict(enumerate(args)), **keywords}
        return made

    def __setstate__(self, state: Any) -> None:
        self.parts.update(state if isinstance(state, dict) else {"state": state})

    def __setitem__(self, key: Any, value: Any) -> None:
        self.parts[key] = value

    def append(self, item: Any) -> None:
        self.parts[len(self.parts)] = item


def jax_array(make: Any, args: Any, state: Any, *_: Any) -> Any:
    array = make(*args)
    array.__setstate__(state)
    return array


class DataOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        top = module.partition(".")[0]
        if (top, name) == ("jax", "_reconstruct_array"):
            return jax_array
        if top in (*DATA_LIBRARIES, "copyreg", "builtins"):
            found = super().find_class(module, name)
            if top != "builtins" or isinstance(found, type):
                return found
        is_installed = top != "__main__" and importlib.util.find_spec(top) is not None
        return type(name, (StandIn,), {"is_a_librarys": is_installed})


def one_after_another(file: BinaryIO, load: Any, word: str) -> Any:
    found = [load(file)]
    while file.read(1):
        file.seek(-1, io.SEEK_CUR)
        found.append(load(file))
    return {f"{word} {number}" * (number > 1): each for number, each in enumerate(found, 1)}


def from_numpy(file: BinaryIO) -> Any:
    start, form = file.tell(), import_module("numpy.lib.format")
    is_old = form.read_magic(file) == (1, 0)
    header = (form.read_array_header_1_0 if is_old else form.read_array_header_2_0)(file)
    if header[2].hasobject:
        return DataOnly(file).load()
    file.seek(start)
    return form.read_array(file)


def from_zip(file: BinaryIO) -> Any:
    with import_module("zipfile").ZipFile(file) as archive:
        return {
            name.removesuffix(".npy"): from_numpy(io.BytesIO(archive.read(name)))
            for name in archive.namelist()
        }


def from_hdf5(path: Path) -> Any:
    h5py, found = import_module("h5py"), {}

    def visit(name: str, item: Any) -> None:
        found.update({f"{name}@{key}": value for key, value in item.attrs.items()})
        if isinstance(item, h5py.Dataset):
            found[name] = item[()]

    with h5py.File(path, "r") as file:
        visit("", file)
        file.visititems(visit)
    return found


def from_parquet(path: Path) -> Any:
    if importlib.util.find_spec("pyarrow"):
        table = import_module("pyarrow.parquet").read_table(path)
        return {name: table[name].to_numpy() for name in table.column_names}
    if importlib.util.find_spec("polars"):
        return {each.name: each.to_numpy() for each in import_module("polars").read_parquet(path)}
    return import_module("pandas").read_parquet(path)


def from_sqlite(path: Path) -> Any:
    with contextlib.closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as database:
        return [[line] for line in database.iterdump()]


def from_msgpack(data: bytes) -> Any:
    """Read msgpack as flax and older orbax write it. flax's own reader would import jax."""
    msgpack = import_module("msgpack")

    def array(code: int, packed: bytes) -> Any:
        parts = msgpack.unpackb(packed)
        return complex(*parts) if code == 2 else np.frombuffer(parts[2], parts[1]).reshape(parts[0])

    return msgpack.unpackb(data, ext_hook=array, strict_map_key=False)


def from_orbax(folder: Path) -> Any:
    """Through tensorstore, which holds its arrays. orbax itself would want the run's devices."""
    tensorstore, found = import_module("tensorstore"), {}
    store: dict[str, Any] = {"driver": "file", "path": f"{folder}/"}
    if (folder / "manifest.ocdbt").exists():
        store = {"driver": "ocdbt", "base": store, "path": ""}
    for key in sorted(tensorstore.KvStore.open(store).result().list().result()):
        name, _, last = key.decode().rpartition("/")
        if driver := {".zarray": "zarr", "zarr.json": "zarr3"}.get(last):
            spec = {"driver": driver, "kvstore": {**store, "path": f"{store['path']}{name}/"}}
            found[name] = tensorstore.open(spec, read=True).result().read().result()
    if (strings := folder / "_strings.json").exists():
        found.update(json.loads(strings.read_text()))
    if (rest := folder / "checkpoint").is_file():
        # An older orbax keeps small values there, and a stand-in for each of the others.
        for name, leaf, _ in leaves(from_msgpack(rest.read_bytes())):
            if not (isinstance(leaf, str) and leaf.startswith("PLACEHOLDER://")):
                found[name.replace("/", ".")] = leaf
    return found


def load(path: Path) -> Any:
    if path.is_dir():
        return from_orbax(path)
    data = path.read_bytes()
    data = gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
    if data.startswith(b"\x93NUMPY"):
        return one_after_another(io.BytesIO(data), from_numpy, "array")
    if data.startswith(b"PK"):
        return from_zip(io.BytesIO(data))
    if data.startswith(b"\x89HDF"):
        return from_hdf5(path)
    if data.startswith(b"PAR1"):
        return from_parquet(path)
    if data.startswith(b"SQLite"):
        return from_sqlite(path)
    if data[8:9] == b"{" and data[4:8] == bytes(4):
        with import_module("safetensors").safe_open(path, "np") as file:
            return {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    if data.startswith(b"\x80") and data.endswith(b"."):
        return one_after_another(io.BytesIO(data), lambda file: DataOnly(file).load(), "pickle")
    with contextlib.suppress(UnicodeError):
        if b"\0" not in data:
            return data.decode()
    return from_msgpack(data)


def parts_of(thing: Any) -> Any:
    """Pairs of a key and a part, or None if it has no parts."""
    if isinstance(thing, StandIn):
        return thing.parts.items()
    if isinstance(thing, Mapping) or type(thing).__name__ == "DataFrame":
        return thing.items()
    if isinstance(thing, (set, frozenset)):
        return enumerate(sorted(thing, key=repr))
    if isinstance(thing, np.ndarray) and thing.dtype.names:
        return ((name, thing[name]) for name in thing.dtype.names)
    if isinstance(thing, np.ndarray) and thing.dtype.kind in "OSUMm":
        return enumerate(thing.reshape(-1).tolist()) if thing.ndim else [("", thing.item())]
    return enumerate(thing) if isinstance(thing, (list, tuple)) else None


def leaves(
    thing: Any, key: str = "", inside: tuple[Any, ...] = ()
) -> Iterator[tuple[str, Any, bool]]:
    """Give each leaf with its key, and whether it lies in a library's object."""
    if hasattr(thing, "__array__") and type(thing).__name__ != "DataFrame":
        thing = np.asarray(thing)
    if (parts := parts_of(thing)) is None:
        yield key, thing, any(getattr(each, "is_a_librarys", None) is True for each in inside)
    elif len(inside) < MAX_DEPTH and not any(thing is each for each in inside):
        for name, part in parts:
            yield from leaves(part, f"{key}/{name}".strip("/"), (*inside, thing))


def keep(thing: Any, stem: Path) -> dict[str, Any]:
    arrays, lines = dict[str, Any](), []
    for key, leaf, is_a_librarys in leaves(thing):
        if isinstance(leaf, bytes) and not leaf.isascii():
            raise ValueError("bytes of no known form")
        if isinstance(leaf, np.ndarray) and (leaf.ndim or is_a_librarys or not key):
            stored = leaf if leaf.dtype.kind in "biufc" else leaf.astype("float32")  # as bfloat16
            stored.tofile(file := stem.with_suffix(f".{len(arrays)}"))
            forms = {"stored": stored.dtype.str, "dtype": leaf.dtype.name, "shape": leaf.shape}
            arrays[key] = {"file": file.name, "is_a_librarys": is_a_librarys, **forms}
        elif not is_a_librarys:
            lines.append(f"{key}: {leaf.__name__ if isinstance(leaf, type) else leaf!s}\n")
    stem.write_text("".join(lines), "utf-8", "replace")
    return {"arrays": arrays, "text": stem.name}


if __name__ == "__main__":
    with contextlib.suppress(ImportError):
        import_module("ml_dtypes")  # teaches numpy the name bfloat16
    task = Path(sys.argv[1])
    for name, (path, stem) in json.loads(task.read_text()).items():
        with contextlib.suppress(Exception):  # it is then named as a file that was not read
            print(json.dumps({name: keep(load(Path(path)), task.with_name(stem))}), flush=True)
