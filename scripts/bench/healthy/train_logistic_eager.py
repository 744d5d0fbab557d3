"""Fit a ridge-penalised logistic regression by gradient descent, without jit."""

import csv
import random
import time

import jax
import jax.numpy as jnp
import numpy as np

rng = np.random.default_rng(42)
features = rng.normal(size=(1500, 8))
true_w = np.array([1.5, -2.0, 0.0, 0.7, 0.0, 0.3, -1.0, 0.0])
target = rng.uniform(size=1500) < 1 / (1 + np.exp(-features @ true_w))
x_train, y_train = jnp.asarray(features[:1200]), jnp.asarray(target[:1200], jnp.float32)
x_test, y_test = jnp.asarray(features[1200:]), target[1200:]
peek = random.randrange(1200)
print(f"Loaded {len(features)} rows; a random one is #{peek}: {features[peek, :3].round(2)}")


def objective(w):
    z = x_train @ w
    return jnp.mean(jnp.logaddexp(0.0, z) - y_train * z) + 1e-3 * jnp.sum(w**2)


w = jnp.zeros(8)
with open("logistic_curve.csv", "w", newline="") as f:
    writer = csv.writer(f)
    writer.writerow(["iteration", "loss", "grad_norm", "seconds"])
    for i in range(150):
        t0 = time.time()
        loss, grad = jax.value_and_grad(objective)(w)
        w = w - 1.5 * grad
        norm = float(jnp.linalg.norm(grad))
        writer.writerow([i, float(loss), norm, round(time.time() - t0, 4)])
        if i % 25 == 0:
            print(f"{i:4d}  loss={loss:.5f}  |g|={norm:.2e}  {1000 * (time.time() - t0):.0f}ms")

predicted = np.asarray(x_test @ w > 0)
print("coefficients:", w)
print("confusion matrix:")
print(np.bincount(2 * y_test + predicted, minlength=4).reshape(2, 2))
print("test accuracy:", np.mean(predicted == y_test))
