"""Stored runs, gathered by reproducer and release, and what changes between releases."""
