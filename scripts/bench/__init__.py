"""The figures in docs/figures.md. `make bench` measures them all; ARGS names some."""
