"""Find the releases, the package and the commit at which a failure or a number changes."""
