"""JAX reads one number back after each long round of diffusion, which costs it next to nothing."""

import os
import time

import jax

os.environ.update(XLA_PYTHON_CLIENT_PREALLOCATE="false")


@jax.jit
def diffuse(field):
    def sweep(_, old):
        return (old + jax.numpy.roll(old, 1, 0) + jax.numpy.roll(old, -1, 1)) / 3

    field = jax.lax.fori_loop(0, 100, sweep, field)
    return field, field.max()


field, peak = diffuse(jax.numpy.eye(8192))
peaks = [float(peak)]
began = time.perf_counter()
for _ in range(25):
    field, peak = diffuse(field)
    peaks.append(float(peak))
print(f"work_ms={(time.perf_counter() - began) * 1e3:.1f}")
