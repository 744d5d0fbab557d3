"""The jaxrepro command."""
