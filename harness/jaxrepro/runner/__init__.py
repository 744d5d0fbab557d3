"""A job goes in, a run record comes out."""
