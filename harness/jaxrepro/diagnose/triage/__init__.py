"""Take a program through every step of a diagnosis, and write the report."""
