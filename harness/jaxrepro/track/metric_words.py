"""Metrics under the names that a reader knows."""

from jaxrepro.track.history.matrix import Row

# Those that every workload has: its name, and what it means.
WORKLOAD_METRICS = {
    "run_s": ("Run time", "one call of the compiled function, after a warm-up"),
    "compile_s": ("Compile time", "XLA compiling it, once"),
    "trace_s": ("Trace time", "jax tracing and lowering it, once"),
    "peak_mb": ("Peak memory", "of the whole process"),
}
_BUILT_IN = {"wall_s": "Time of the whole script", "peak_rss_mb": "Peak memory of the script"}
_UNITS = {"s": "time", "mb": "memory"}


def metric_words(row: Row, metric: str) -> str:
    if row.target and metric in row.target.facts.metric_names:
        return row.target.facts.metric_names[metric]
    if metric in WORKLOAD_METRICS:
        return WORKLOAD_METRICS[metric][0]
    *words, last = metric.split("_")
    text = " ".join([*("CPU" if word == "cpu" else word for word in words), _UNITS.get(last, last)])
    return _BUILT_IN.get(metric, text[:1].upper() + text[1:])
