"""The asv suite. It is generated from repros/ and timings/: see docs/asv.md."""
