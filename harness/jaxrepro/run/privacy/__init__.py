"""Keep secrets, names, paths and data out of what is stored or posted."""
