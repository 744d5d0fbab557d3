"""The part of a keeper that protects the user's files from a run, and notes what the run reads.

The kernel pauses each system call that names a file (`listener.py`), so that the keeper can first
make a private place for it: in a mount namespace (`view.py`), or in a copy (`lazy_copy.py`).

A keeper imports this by its bare name. It uses only the standard library, and works on Python 3.9.
"""
