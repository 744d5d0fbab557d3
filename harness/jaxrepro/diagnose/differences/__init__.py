"""How two runs differ: in what they print, save and compute, and in what they cost."""
