"""Read a run by its results or its costs."""
