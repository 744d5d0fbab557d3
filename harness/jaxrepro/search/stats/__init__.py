"""Pure statistics: which builds are bad, how many passes suffice, whether a number changed."""
