"""Every route to the driver is recorded, under the names that the user wrote."""

import json
from collections import Counter

import pytest
from recording import analyze, record

BUILDS = ["every_call", "every_call_shared", "every_call_per_thread", "driver_api"]


@pytest.mark.parametrize("program", BUILDS)
def test_every_call_is_recorded_by_its_name(program):
    untraced, traced = record(f"tests/{program}", "untraced"), record(f"tests/{program}")
    assert untraced.number("ok") == 1
    assert traced.results == untraced.results
    made = Counter(name for key, name in traced.lines if key == "called")
    assert made - Counter(call["name"] for call in traced.calls()) == Counter()
    assert traced.report["totals"]["kernels"] == traced.number("kernels")


@pytest.mark.parametrize("program", BUILDS)
def test_every_operation_is_tied_to_a_call(program):
    run = record(f"tests/{program}")
    correlations = {call["correlation"] for call in run.calls()} - {None}
    operations = run.of_kind("kernel", "copy", "memset")
    assert operations
    assert [op for op in operations if op["correlation"] not in correlations] == []


def test_the_per_thread_default_stream_is_not_the_legacy_one():
    def first_kernel_stream(program):
        return min(record(program).of_kind("kernel"), key=lambda k: k["start_ns"])["stream"]

    legacy = first_kernel_stream("tests/every_call")
    assert first_kernel_stream("tests/every_call_per_thread") != legacy


def test_hooks_alone_see_every_launch_of_cublas():
    traced, light = record("tests/blas"), record("tests/blas", "light")
    assert traced.number("ok") == light.number("ok") == 1
    assert not light.report["health"]["gpu_timing"]
    assert len(light.calls(r"cu(da)?Launch\w*Kernel")) == traced.report["totals"]["kernels"] >= 80


def test_threads_lose_nothing():
    run = record("tests/threads")
    assert run.number("ok") == 1
    launches = run.calls("cudaLaunchKernel")
    assert len(launches) == run.report["totals"]["kernels"] == run.number("kernels")
    assert len({launch["thread"] for launch in launches}) == run.number("streams")
    assert sum(stream["kernels"] > 0 for stream in run.report["streams"]) == run.number("streams")


def test_processes_that_share_memory_get_a_trace_each():
    run = record("tests/ipc")
    assert run.number("ok") == 1
    traces = list(run.folder.glob("*.zst"))
    kernels = [json.loads(analyze("--json", trace))["totals"]["kernels"] for trace in traces]
    assert sorted(kernels) == [0, 1]
    assert sum("cudaIpcOpenMemHandle" in analyze("events", "--csv", t) for t in traces) == 1


def test_under_nsys_the_host_side_is_kept():
    run = record("streams", "both")
    assert run.number("ok") == 1
    assert len(run.calls(r"cu(da)?LaunchKernel")) == 60
    assert len(run.nsys_kernels()) == 60
