"""Names that are known to mean the same package on PyPI as in a user's environment.

Where nothing shows that a package came from an index, as for conda's, only these are asked of one.
Any other name could be a stranger's there.
"""

from packaging.utils import canonicalize_name

_KNOWN = """
absl-py aiohttp arviz astropy attrs beartype blackjax bokeh boto3 brax certifi cffi
charset-normalizer chex click cloudpickle clu contourpy cryptography cycler cython dask datasets
decorator diffrax dill distrax distributed dm-haiku dm-tree dynamax e3nn-jax einops emcee equinox
etils filelock flatbuffers flax fonttools fsspec gast gin-config gpjax grain grpcio gymnasium gymnax
h5py huggingface-hub humanize hydra-core hypothesis idna imageio importlib-metadata
importlib-resources ipykernel ipython jax jax-md jaxlib jaxopt jaxtyping jinja2 jmp joblib jraph
keras kiwisolver lineax llvmlite lxml markdown-it-py markupsafe matplotlib ml-collections ml-dtypes
mlflow mpi4jax mpi4py mpmath msgpack mujoco mujoco-mjx multipledispatch nest-asyncio netcdf4 netket
networkx numba numexpr numpy numpyro omegaconf opencv-python opt-einsum optax optimistix optuna
orbax-checkpoint ott-jax packaging pandas pillow pip platformdirs plotly pluggy polars protobuf
psutil pyarrow pydantic pygments pymc pyparsing pytensor pytest pytest-xdist python-dateutil
python-dotenv pytz pyyaml regex requests rich rlax safetensors scikit-image scikit-learn scipy
seaborn sentencepiece setuptools simplejson six statsmodels sympy tables tabulate tensorboard
tensorboardx tensorflow tensorflow-datasets tensorflow-probability tensorstore threadpoolctl
tokenizers toml tomli toolz torch torchaudio torchvision tqdm transformers treescope typeguard typer
typing-extensions tyro tzdata urllib3 wandb wheel wrapt xarray xgboost zarr zipp
"""
KNOWN_ON_PYPI = frozenset(_KNOWN.split())
_RENAMED_BY_CONDA = {
    "dask-core": "dask",
    "matplotlib-base": "matplotlib",
    "msgpack-python": "msgpack",
    "mujoco-python": "mujoco",
    "pytables": "tables",
    "python-flatbuffers": "flatbuffers",
    "python-tzdata": "tzdata",
    "pytorch": "torch",
    "seaborn-base": "seaborn",
}
_NOT_PYTHON_IN_CONDA = ("flatbuffers", "tzdata")


def name_on_pypi(conda_name: str) -> str | None:
    name = str(canonicalize_name(conda_name))
    is_the_same = name in KNOWN_ON_PYPI and name not in _NOT_PYTHON_IN_CONDA
    return name if is_the_same else _RENAMED_BY_CONDA.get(name)
