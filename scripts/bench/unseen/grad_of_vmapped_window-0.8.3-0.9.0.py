"""Reconstruct a specimen from overlapping microscope tiles by gradient descent."""

import jax
import jax.numpy as jnp
import numpy as np

SIDE, TILE, STRIDE = 30, 12, 8
corners = jnp.array([(y, x) for y in range(0, SIDE, STRIDE) for x in range(0, SIDE, STRIDE)])


def tiles_of(image):
    def crop(corner):
        return jax.lax.dynamic_slice(image, corner, (TILE, TILE))

    return jax.vmap(crop)(corners)


@jax.jit
def update(image, observed):
    misfit, grad = jax.value_and_grad(lambda im: jnp.sum((tiles_of(im) - observed) ** 2))(image)
    return image - 0.08 * grad, misfit


def main():
    y, x = np.mgrid[:SIDE, :SIDE]
    specimen = jnp.asarray(1 + np.sin(x / 4) * np.cos(y / 5), jnp.float32)
    observed = tiles_of(specimen)
    image = jnp.zeros_like(specimen)
    for step in range(61):
        image, misfit = update(image, observed)
        if step % 15 == 0:
            print(f"step {step:2d}  misfit {misfit:10.3f}")
    print(f"rms error {jnp.sqrt(jnp.mean((image - specimen) ** 2)):.4f}")


if __name__ == "__main__":
    main()
