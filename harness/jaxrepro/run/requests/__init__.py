"""Turn what the user asked for into jobs: which installation, store and executor."""
