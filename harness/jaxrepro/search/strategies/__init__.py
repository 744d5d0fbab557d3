"""What to run next. These are pure: they know candidates by index, and run nothing."""
