"""From "it hangs" to a diagnosis, a workaround and a report."""
