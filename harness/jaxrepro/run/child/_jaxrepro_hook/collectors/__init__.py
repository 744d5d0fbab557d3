"""One module for each thing that is observed. Each has a `start()`."""
