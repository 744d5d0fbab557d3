"""Pure decisions over what the runner observed."""
