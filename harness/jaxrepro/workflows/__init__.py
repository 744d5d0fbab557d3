"""One function for each thing that a user asks: a request goes in, and an answer comes out."""
