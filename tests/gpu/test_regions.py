"""CUPTI is switched on and off in a running program, and outlives its contexts."""

import pytest

from recording import TRACES, record


def assert_times_kernels(run, count):
    assert run.status == 0, run
    assert run.report["totals"]["kernels"] == count
    assert run.report["health"]["dropped_records"] == 0
    assert all(kernel["line"] for kernel in run.of_kind("kernel"))


@pytest.mark.parametrize("region", ["profiler", "nvtx:middle"])
def test_only_the_marked_region_is_recorded(region):
    run = record("tests/regions", env={"GPUTRACE_RANGE": region}, name=f"regions {region}")
    assert_times_kernels(run, 50)
    assert len(run.calls("cudaLaunchKernel")) == 50


def test_a_running_program_is_told_to_record_in_full():
    control = TRACES / "regions-control-traced/control"
    run = record("tests/regions", env={"GPUTRACE_CONTROL": str(control)}, name="regions control")
    assert_times_kernels(run, 50)
    assert len(run.calls("cu(da)?LaunchKernel")) == 175


def test_a_device_reset_loses_nothing():
    assert_times_kernels(record("tests/regions --reset"), 175)
