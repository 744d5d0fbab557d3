"""Searches for a learning rate, and keeps its trials in a database in the home folder."""

import sqlite3
from pathlib import Path

import jax

(folder := Path.home() / ".local/share/tuner").mkdir(parents=True, exist_ok=True)
trials = sqlite3.connect(folder / "trials.db")
trials.execute("pragma journal_mode = wal")
trials.execute("create table if not exists trial(rate real, loss real)")
slope = jax.jit(jax.grad(lambda x: (x - 2.0) ** 2))
for _ in range(3):
    (smallest,) = trials.execute("select coalesce(min(rate), 1.6) from trial").fetchone()
    rate, x = smallest / 2, 0.0
    for _ in range(5):
        x -= rate * slope(x)
    trials.execute("insert into trial values (?, ?)", (rate, float((x - 2) ** 2)))
    trials.execute("delete from trial where rate > ?", (8 * rate,))
    trials.commit()
    print("saved", rate, flush=True)
print("RESULT", trials.execute("select * from trial").fetchall())
