"""Vary something, judge each run, decide what to run next. See docs/architecture.md."""
