"""Each module proposes one kind of edit that may make a program shorter."""
