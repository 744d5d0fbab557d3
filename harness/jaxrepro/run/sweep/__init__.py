"""Run a list of jobs that is known beforehand, and sum it up."""
