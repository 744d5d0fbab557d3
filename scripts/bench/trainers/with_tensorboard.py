"""Logs to TensorBoard in `runs/latest`, after moving the previous run aside and reading it back."""

import shutil
from pathlib import Path

import jax
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboardX import SummaryWriter

runs = Path(__file__).resolve().parent / "runs"
x = 5.0
if (runs / "latest").exists():
    shutil.rmtree(runs / "previous", ignore_errors=True)
    (runs / "latest").rename(runs / "previous")
    x = EventAccumulator(str(runs / "previous")).Reload().Scalars("x")[-1].value
with SummaryWriter(str(runs / "latest")) as writer:
    for number in range(3):
        x -= 0.1 * float(jax.grad(lambda x: x**2)(x))
        writer.add_scalar("x", x, number)
        writer.flush()
        print("saved", number, flush=True)
print("RESULT", sorted(each.name for each in runs.iterdir()), x)
