"""The corpus and the timings over time: their claims, history, asv suite and site."""
