"""Every kernel keeps its own launch, whatever the tracer switches while calls are in flight."""

import sqlite3
from contextlib import closing

import pytest

from conftest import finish, line_of, resume, wait_for
from records import ROOT, C

STUCK = ROOT / "tests/recorded/stuck_ids.zst"


def assert_each_kernel_has_its_launch(lab):
    trace = lab.records()
    kernels = [kernel.correlation for kernel in trace.of("kernel")]
    launches = {call.correlation: call for call in trace.launches()}
    assert kernels and len(set(kernels)) == len(kernels)
    assert all(launches[kernel].stack for kernel in kernels)
    health = lab.report()["health"]
    faults = [health[key] for key in ("repeated_ids", "untied_operations", "unrecorded_launches")]
    assert faults == [0, 0, 0]


def test_a_long_loop_whose_launch_waits_for_the_queue(lab):
    lab.play("launch=2001 long=300 launch=1500 sync")
    assert_each_kernel_has_its_launch(lab)


def test_regions_that_begin_and_end_under_other_threads(lab):
    lab.run(lab.program("switched"), GPUTRACE_RANGE="profiler")
    assert_each_kernel_has_its_launch(lab)


@pytest.mark.parametrize("region", ["first", "later"])
@pytest.mark.parametrize("ending", ["inside", "outlasts"])
def test_a_launch_that_is_under_way_as_a_region_begins(lab, region, ending):
    """Before the first region CUPTI's callbacks are off, so such a launch has no id."""
    program = lab.program("under_way", "-lcuda", route="shared")
    lab.run(program, region, ending, GPUTRACE_RANGE="profiler")
    kernels = lab.report("events", "--kind", "kernel", lab.trace)["events"]
    lines = [kernel.get("line") for kernel in kernels]
    assert lines == [line_of("under_way.c", mark) for mark in ("/* under way */", "/* next */")]


def test_a_launch_that_queues_its_kernel_between_two_regions_is_not_missed(lab):
    program = lab.program("under_way", "-lcuda", route="shared")
    lab.run(program, "first", "bridges", GPUTRACE_RANGE="profiler")
    report = lab.report(lab.trace)
    assert len(lab.records().launches()) == 2
    assert (report["totals"]["kernels"], report["health"]["unrecorded_launches"]) == (1, 0)


def test_captures_that_a_regions_edge_cuts(lab):
    lab.run(lab.program("split_capture"), GPUTRACE_RANGE="profiler")
    assert lab.report(lab.trace)["health"]["unrecorded_launches"] == 0
    first, second = lab.report("events", "--kind", "kernel", lab.trace)["events"]
    assert second["held_by"] == "event"


def test_a_stop_that_comes_during_a_call(lab):
    (lab.folder / "control").write_text("start\n")
    steps = "launch=1 pause launch=1 pause long=1000 sync pause launch=20 sync"
    process = lab.play_until_pause(steps, GPUTRACE_CONTROL="control")

    def wait_for_changes(count):
        wait_for(lambda: lab.records().timing_states().count(C.TIMING_ON) == count)

    wait_for_changes(1)
    resume(process)
    print(file=process.stdin, flush=True)
    wait_for(lambda: lab.records().launches()[2:])
    (lab.folder / "control").write_text("stop\n")
    assert process.stdout.readline() == "paused\n"
    wait_for(lambda: lab.records().timing_states()[-1] != C.TIMING_ON)
    (lab.folder / "control").write_text("start\n")
    wait_for_changes(2)
    finish(process)
    assert_each_kernel_has_its_launch(lab)


def test_a_real_trace_with_stuck_ids_is_repaired(desk):
    """Release 0.1 recorded tests/gpu/programs/launch_loop.cu --threads on an H100."""
    report = desk.report(STUCK)
    health = report["health"]
    assert health["repeated_ids"] > 10_000 and "tracer was at fault" in health["notes"][0]
    assert (health["untied_operations"], health["unrecorded_launches"]) == (0, 0)
    desk.analyze("export", "--format", "sqlite", "-o", "run.sqlite", STUCK)
    with closing(sqlite3.connect(desk.folder / "run.sqlite")) as export:
        launches = export.execute(
            "SELECT count(*), count(DISTINCT correlationId) FROM CUPTI_ACTIVITY_KIND_KERNEL"
            " WHERE graphId IS NULL"
        ).fetchone()
    assert launches == (200_000, 200_000)
