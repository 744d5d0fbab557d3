"""Count the words of a tiny corpus, and print sets and what follows their order."""

import jax.numpy as jnp

lines = ["the cat sat", "a dog ran far", "the dog sat down", "a cat ran"]
words = {word for line in lines for word in line.split()}
index = {word: number for number, word in enumerate(words)}
print("vocabulary", words)
for line in lines:
    print(set(line.split()), jnp.array([index[word] for word in line.split()]).sum())
