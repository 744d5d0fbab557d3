"""A job goes in and a record comes out, for one job or many at once."""
