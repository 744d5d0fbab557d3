"""Run a program, save its arrays in one more form, and change the one result that SEEDED names.

With SEEDED=list it changes nothing, and records its run and the results that could be changed.
A run that is not observed starts from one of the RECORDINGS, which is ten times quicker.
"""

import contextlib
import glob
import io
import json
import logging
import os
import pickle
import random
import re
import runpy
import shutil
import sqlite3
import sys

import numpy as np

# A number that is no part of a date, a version, a name or a time.
NUMBER = re.compile(
    r"(?<![\w.:/#-])-?\d+(?:\.\d+)?(?:e[-+]\d+)?(?![\w:/-]|\.\d| (?:m?s|seconds|steps/s|Mcell)\b)"
)
DRAWN_OVER = re.compile(r"[^\n]*\r.")  # a progress bar's earlier frames


def save(form, arrays):
    if form == "hdf5":
        import h5py

        with h5py.File("extra.h5", "w") as file:
            file.update(arrays)
    elif form == "safetensors":
        import safetensors.numpy

        safetensors.numpy.save_file(arrays, "extra.safetensors")
    elif form == "parquet":
        import pyarrow.parquet

        for name, array in arrays.items():
            pyarrow.parquet.write_table(pyarrow.table({name: array.ravel()}), f"{name}.parquet")
    elif form == "orbax":
        import absl.flags
        import orbax.checkpoint

        absl.flags.FLAGS.mark_as_parsed()  # an old orbax asks for one
        orbax.checkpoint.PyTreeCheckpointer().save(os.path.abspath("extra"), arrays)
    elif form == "pickle":
        with open("extra.pkl", "wb") as file:
            pickle.dump(arrays, file)
    elif form == "sqlite":
        with sqlite3.connect("extra.db") as db:
            for name, array in arrays.items():
                db.execute(f"create table '{name}'(x)")
                rows = array.reshape(-1, 1).tolist()
                db.executemany(f"insert into '{name}' values(?)", rows)


def changed_text(text, place, factor):
    number = list(NUMBER.finditer(text))[place]
    digits, _, exponent = number[0].partition("e")
    decimals = len(digits.partition(".")[2])
    scaled = np.sign(float(digits)) * np.ceil(abs(float(digits)) * factor * 10**decimals)
    new = f"{scaled / 10**decimals:.{decimals}f}" + f"e{exponent}" * bool(exponent)
    return text[: number.start()] + new + text[number.end() :]


def changed_array(array, share, factor):
    """All of it, or the one entry that is this far along among those that are not zero."""
    array = array.copy()
    places = np.flatnonzero(array)
    array.flat[places if share is None else places[int(share * len(places))]] *= factor
    return array


def scale_what_jit_returns(factor):
    import jax

    jit = jax.jit

    def scaling_jit(function, **options):
        def scaled(*args, **keywords):
            leaves, tree = jax.tree.flatten(function(*args, **keywords))
            at = next((i for i, x in enumerate(leaves) if x.dtype.kind in "fc"), None)
            return tree.unflatten([x * factor if i == at else x for i, x in enumerate(leaves)])

        is_the_workloads = sys._getframe(1).f_code.co_name == "measure"
        return jit(scaled if is_the_workloads else function, **options)

    jax.jit = scaling_jit


def is_a_result(array):
    return array.dtype.kind == "f" and array.size > 1 and np.any(array)


def outputs_of(program):
    """What it printed, and three of its arrays."""
    is_observed = "computations" in os.environ.get("JAXREPRO_COLLECTORS", "")
    if (recordings := glob.glob(os.environ.get("RECORDINGS", ""))) and not is_observed:
        folder, ours = random.choice(recordings), shutil.ignore_patterns("recorded.*", "*.py")
        shutil.copytree(folder, ".", ignore=ours, copy_function=shutil.copy, dirs_exist_ok=True)
        with open(f"{folder}/recorded.pkl", "rb") as file:
            texts, extra, pid = pickle.load(file)
        for name, text in texts.items():
            texts[name] = re.sub(
                rf"(?<=\w ){pid}\b", str(os.getpid()), text.replace(folder, os.getcwd())
            )
        return texts, extra
    import jax

    logging.getLogger("jax").setLevel("ERROR")  # replayed, its lines would seem the program's
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        variables = runpy.run_path(program, run_name="__main__")
    own = {
        key: np.array(value)
        for key, value in variables.items()
        if isinstance(value, jax.Array) and value.dtype in ("f4", "f8") and value.size < 10**4
    }
    extra = dict([pair for pair in own.items() if is_a_result(pair[1])][-3:])
    return {"stdout": out.getvalue(), "stderr": err.getvalue()}, extra


def main(program, form):
    order = os.environ.get("SEEDED", "null")
    kind, name, place, factor = (order != "list" and json.loads(order)) or [None] * 4
    if form == "computed":
        scale_what_jit_returns(factor or 1.0)
        return runpy.run_path(program, run_name="__main__")
    texts, extra = outputs_of(program)
    recording = pickle.dumps((texts, extra, os.getpid()))
    # A file's name may vary, so it goes by its place among those of its kind.
    files = {
        f"{kind} {number}": path
        for kind in ("csv", "json", "npy", "npz")
        for number, path in enumerate(sorted(glob.glob(f"**/*.{kind}", recursive=True)))
    }
    arrays = {form: extra}
    for label, path in files.items():
        if label.startswith("np"):
            loaded = np.load(path)
            arrays[label] = {"": loaded} if label.startswith("npy") else dict(loaded)
        else:
            with open(path) as file:
                texts[label] = file.read()

    if kind == "text":
        texts[name] = changed_text(texts[name], place, factor)
        if name in files:
            with open(files[name], "w") as file:
                file.write(texts[name])
    elif kind == "array":
        key, share = place
        arrays[name][key] = changed_array(arrays[name][key], share, factor)
        if name.startswith("npy"):
            np.save(files[name], arrays[name][key])
        elif name.startswith("npz"):
            np.savez(files[name], **arrays[name])
    elif order == "list":
        numbers = [
            ("text", label, at, number[0])
            for label, text in texts.items()
            for at, number in enumerate(NUMBER.finditer(text))
            if float(number[0]) and not DRAWN_OVER.match(text, number.end())
        ]
        saved = [
            ("array", label, key, repr(array.sum()))
            for label, group in arrays.items()
            for key, array in group.items()
            if is_a_result(array)
        ]
        with open("recorded.json", "w") as file, open("recorded.pkl", "wb") as whole:
            json.dump(numbers + saved, file)
            return whole.write(recording)
    save(form, extra)
    sys.stdout.write(texts["stdout"])
    sys.stderr.write(texts["stderr"])


main(*sys.argv[1:])
