"""What varies. An axis is a list of jobs, and a candidate is an index into it."""
