"""A jitted look-up is given its table as a NumPy array each time. Fixed: it is put there once."""

import os
import sys
import time

import jax
import numpy

os.environ.update(XLA_PYTHON_CLIENT_PREALLOCATE="false")


@jax.jit
def follow(rows, table):
    rows = jax.lax.fori_loop(0, 8, lambda _, at: table[at], rows)
    return rows, rows.max()


def run(rounds, rows):
    for _ in range(rounds):
        rows, last = follow(rows, table)  # planted: repeated-upload
        assert int(last) < len(table)
    return rows


table = numpy.random.default_rng(0).integers(1 << 24, size=1 << 24, dtype="int32")
if "--fixed" in sys.argv:
    table = jax.device_put(table)
rows = run(2, jax.numpy.arange(1 << 23))
began = time.perf_counter()
run(50, rows)
print(f"work_ms={(time.perf_counter() - began) * 1e3:.1f}")
