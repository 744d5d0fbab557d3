"""Saves its weights, and has shell lines rotate them, archive them and mirror them to a backup."""

import os
import subprocess

import jax.numpy as jnp
import numpy as np

ROTATE = """mkdir -p .ckpt ../backup && cd .ckpt
rm -rf old; if [ -d new ]; then mv new old; fi; mkdir new && mv ../w.npy new/
tar -cf ../../backup/last.tar . && cp -r new ../../backup/ && echo saved >> log"""

weights = np.load(".ckpt/new/w.npy") if os.path.isdir(".ckpt/new") else np.ones(4)
for _ in range(2):
    np.save("w.npy", weights := jnp.tanh(weights) + 0.1)
    subprocess.run(ROTATE, shell=True, check=True)
    print("saved", flush=True)
listing = "find .ckpt ../backup -type f | sort; tar -tf ../backup/last.tar | sort; wc -l .ckpt/log"
print("RESULT", subprocess.check_output(listing, shell=True, text=True).split(), weights[0])
