"""Processes, files, the machine and errors. Nothing here knows of a job."""
