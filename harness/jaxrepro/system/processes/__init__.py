"""Starting processes so that none outlives us."""
