"""One asv benchmark for each series of each reproducer and timing script."""

from jaxrepro.track.asv_plugin.series import benchmark_functions

globals().update(benchmark_functions())
