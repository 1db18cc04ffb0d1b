"""These tests need a GPU, or recordings from one. recording.py lists their settings."""

import ctypes
import subprocess
import sys

import pytest
from recording import REPLAY


def has_gpu():
    """Asks in another process, so that this one does not hold the driver open for the others."""
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    probe = "import ctypes, sys; sys.exit(ctypes.CDLL('libcuda.so.1').cuInit(0))"
    return subprocess.run([sys.executable, "-c", probe]).returncode == 0


@pytest.fixture(scope="session", autouse=True)
def gpu():
    if not REPLAY and not has_gpu():
        pytest.skip("no GPU")
