"""What programs save is read with its own libraries, in the run's environment."""

import sys

import pytest

from jaxrepro.diagnose.differences.difference import Cause, Runs
from jaxrepro.diagnose.differences.outputs import survey_outputs
from jaxrepro.envs.environment import existing_environment
from jaxrepro.envs.releases.spec import find_release
from jaxrepro.envs.releases.table import load_table
from jaxrepro.programs.targets import load_script
from jaxrepro.run.job import SAVED_OUTPUTS, Job, Overrides
from jaxrepro.run.run_job import run_job

LIBRARIES = ("orbax-checkpoint", "h5py", "safetensors", "pyarrow", "pandas", "flax")
# Each saves `w`, under the name at which a change must be found.
SAVERS = {
    "w in a.npz": "np.savez_compressed('a', w=w)",
    "w in b.npy": "np.save('b', {'w': w, 'note': 'x'})",
    "state/w in c.pkl": """
import jax.numpy as jnp
@dataclasses.dataclass
class State: w: object
pickle.dump({'state': State(jnp.asarray(w)), 'make': State}, open('c.pkl', 'wb'))""",
    "line 2 of d.pkl.gz": "with gzip.open('d.pkl.gz', 'wb') as f: pickle.dump(w.tolist(), f)",
    "layer/w in e.h5": "import h5py\nwith h5py.File('e.h5', 'w') as f: f['layer/w'] = w",
    "w in f.safetensors": """
import ml_dtypes, safetensors.numpy as s
s.save_file({'w': w, 'half': np.ones(2, ml_dtypes.bfloat16)}, 'f.safetensors')""",
    "w in g.parquet": """
import pandas; pandas.DataFrame({'w': w, 'name': ['a', 'b']}).to_parquet('g.parquet')""",
    "w in h.msgpack": """
import flax; open('h.msgpack', 'wb').write(flax.serialization.to_bytes({'w': w}))""",
    "w in ckpt/7/default": """
import orbax.checkpoint as ocp
with ocp.CheckpointManager(os.path.abspath('ckpt')) as m:
    m.save(7, args=ocp.args.StandardSave({'w': w}))""",
    "line 4 of i.db": """
db = sqlite3.connect('i.db'); db.execute('create table m(x)')
db.executemany('insert into m values(?)', [[x] for x in w.tolist()]); db.commit()""",
    "w in j.pkl": "pandas.DataFrame({'w': w}).to_pickle('j.pkl')",
}
PRELUDE = """
import dataclasses, gzip, os, pickle, sqlite3, sys, numpy as np
w = np.float32([-1e9, float(sys.argv[1])])
"""


def survey(tmp_path, monkeypatch, body, installation, packages=()):
    monkeypatch.chdir(tmp_path)
    (script := tmp_path / "saves.py").write_text(PRELUDE + body)

    def run(value):
        added = Overrides(args=(value,), packages=packages, collectors=(SAVED_OUTPUTS,))
        record = run_job(Job(load_script(script, "script"), installation, overrides=added))
        assert record["outcome"] == "pass", record["output"]
        return record

    return survey_outputs(Runs([run("0.95"), run("0.95")], [run("0.94"), run("0.94")]), 1e-4)


def changed(found):
    return {each.where for each in found.differences if each.cause is Cause.SIDE}


@pytest.fixture(scope="module")
def here():
    return existing_environment(sys.executable)


def test_one_percent_is_found_in_every_format(tmp_path, monkeypatch):
    release = find_release(load_table(), "0.8.2")
    found = survey(tmp_path, monkeypatch, "\n".join(SAVERS.values()), release, LIBRARIES)
    assert changed(found) == set(SAVERS)
    assert (found.cut_short, found.unread) == ([], [])


def test_checkpoints_of_an_old_and_a_new_orbax_compare_by_their_values(jaxrepro):
    script = jaxrepro.script("""
        import os, absl.flags, numpy as np, orbax.checkpoint as ocp
        absl.flags.FLAGS.mark_as_parsed()
        state = {"layer": {"w": np.arange(3.0)}, "step": 7}
        ocp.PyTreeCheckpointer().save(os.path.abspath("ckpt"), state)
    """)
    flags = "--outputs", "--no-blame", "--jax", "0.4.30,0.8.2", "--with", "orbax-checkpoint"
    (found,) = jaxrepro("bisect", script, *flags, "--json").lines
    assert (found["status"], found["output"]) == ("no_change", None)
    assert "ckpt" in found["notes"][0]


def test_reading_a_pickle_runs_none_of_its_code(tmp_path, monkeypatch, here):
    body = f"""
class Loud:
    def __reduce__(self): return os.mkdir, ({str(tmp_path / "made")!r},)
pickle.dump([Loud(), w], open('a.pkl', 'wb'))"""
    assert changed(survey(tmp_path, monkeypatch, body, here)) == {"1 in a.pkl"}
    assert not (tmp_path / "made").exists()


def test_a_file_that_cannot_be_read_is_compared_only_if_it_is_the_same(tmp_path, monkeypatch, here):
    body = """
w.tofile('raw'); np.zeros(9).tofile('same')
open('new', 'wb').write(bytes(1) + os.urandom(99))"""
    found = survey(tmp_path, monkeypatch, body, here)
    assert (found.compared, found.unread) == (["same"], ["new"])
    assert found.cut_short == ["raw, which differs but is in no format that is read"]


def test_files_pair_up_whatever_varies_in_their_names(tmp_path, monkeypatch, here):
    body = "import tempfile, time\nnp.save(tempfile.mkdtemp(dir='.') + f'/{time.time_ns()}', w)"
    (where,) = (
        each for each in changed(survey(tmp_path, monkeypatch, body, here)) if "names" not in each
    )
    assert where.endswith(".npy")
