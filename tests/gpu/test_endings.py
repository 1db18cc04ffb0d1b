"""The trace survives the runs that end badly."""

import json
import shutil
import signal
import time

from recording import analyze, planted_line, record, site_of

LONGER_THAN_A_FLUSH_S = 2


def assert_keeps_the_work_before_the_end(run):
    kernels = [k for k in run.report["kernels"] if k["name"].startswith("increment")]
    assert [kernel["count"] for kernel in kernels] == [run.number("kernels")]
    assert kernels[0]["min_ns"] > 0
    assert len(run.calls("cudaLaunchKernel")) >= run.number("kernels")


def test_kill():
    run = record("tests/endings --kill")
    assert run.status == -signal.SIGKILL
    assert not run.report["health"]["complete"]
    assert_keeps_the_work_before_the_end(run)


def test_device_assert():
    run = record("tests/endings --assert")
    assert run.status == 1 and "assert" in run.stderr
    assert run.warnings[0]["id"] == "sticky-error"
    assert site_of(run.warnings[0]) == planted_line("endings.cu", "sticky-error")
    assert_keeps_the_work_before_the_end(run)


def copy_trace_during_hang(process, folder):
    deadline = time.monotonic() + 30
    while "kernels=" not in (folder / "stdout").read_text():
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.02)
    time.sleep(LONGER_THAN_A_FLUSH_S)
    shutil.copy(folder / "trace.zst", folder / "during.zst")
    assert process.poll() is None


def test_a_hang_is_named_while_it_lasts():
    run = record("tests/endings --hang", meanwhile=copy_trace_during_hang)
    findings = json.loads(analyze("--json", run.folder / "during.zst"))["findings"]
    (stuck,) = [finding for finding in findings if finding["id"] == "stuck"]
    assert site_of(stuck) == planted_line("endings.cu", "stuck")
    assert "cudaDeviceSynchronize" in stuck["message"] and "spin" in json.dumps(stuck)
    assert run.status == 0
    assert "stuck" not in [finding["id"] for finding in run.report["findings"]]
