"""The static site: the matrix of reproducers and releases, and the timings."""
