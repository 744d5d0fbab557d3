"""Find the packages, and their versions, that make one environment behave unlike another."""
