"""Measure the workloads on every release, and write up the result."""
