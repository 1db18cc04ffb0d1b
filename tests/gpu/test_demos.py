"""The five demos: nothing changes under tracing, nothing is missing, and the times are right."""

import statistics
from collections import defaultdict
from pathlib import Path

import pytest
from recording import record, site_of

# Each form's kernels, copies and cudaMalloc calls, counted in its source.
FORMS = {
    "streams": (60, 2, 1),
    "streams --fixed": (60, 2, 1),
    "timers": (2000, 8, 7),
    "timers --clock": (2000, 8, 7),
    "timers --fixed": (2000, 8, 7),
    "bandwidth": (1, 4, 4),
    "bandwidth --fixed": (1, 4, 4),
    "vector_add": (1, 3, 2),
    "vector_add --every-block": (1, 3, 2),
    "vector_add --fixed": (2, 1, 2),
    "vector_add_wrong_arch": (0, 3, 2),
    "first_launch": (3, 1, 1),
    "first_launch --rejected": (1, 1, 1),
    "first_launch --fixed": (4, 1, 1),
}
DEMOS = ["streams", "timers", "bandwidth", "vector_add", "first_launch"]
WRONG_ON_PURPOSE = ["vector_add_wrong_arch", "first_launch --rejected", "first_launch --fault"]


@pytest.mark.parametrize("form", [*FORMS, "first_launch --fault"])
def test_results_are_unchanged(form):
    untraced, traced = record(form, "untraced"), record(form)
    assert untraced.number("ok") == (form not in WRONG_ON_PURPOSE)
    assert traced.results == untraced.results


@pytest.mark.parametrize("form", FORMS)
def test_every_operation_is_recorded(form):
    run = record(form)
    totals, health = run.report["totals"], run.report["health"]
    assert (totals["kernels"], totals["copies"], len(run.calls("cudaMalloc$"))) == FORMS[form]
    assert health["complete"] and health["gpu_timing"] and health["dropped_records"] == 0


@pytest.mark.parametrize("demo", DEMOS)
def test_every_operation_has_its_call_and_line(demo):
    run = record(demo)
    source = (Path(__file__).parents[2] / f"kernels-demo/{demo}.cu").read_text().splitlines()
    calls = {call["correlation"]: call for call in run.calls()}
    expected = {
        "kernel": ("cudaLaunchKernel", "<<<"),
        "copy": ("cudaMemcpy", "cudaMemcpy("),
        "memset": ("cudaMemset", "cudaMemset("),
    }
    assert run.of_kind("kernel")
    for operation in run.of_kind(*expected):
        name, text = expected[operation["kind"]]
        call = calls[operation["correlation"]]
        assert call["name"] == name and call["start_ns"] <= operation["start_ns"]
        assert Path(call["file"]).name == f"{demo}.cu" and text in source[call["line"] - 1]


def most_at_once(kernels):
    spans = [(k["start_ns"], k["start_ns"] + k["duration_ns"]) for k in kernels]
    return max(sum(start <= moment < end for start, end in spans) for moment, _ in spans)


@pytest.mark.parametrize("tool", ["traced", "dram"])
def test_streams_run_one_at_a_time_and_then_together(tool):
    kernels = sorted(record("streams", tool).of_kind("kernel"), key=lambda k: k["start_ns"])
    assert most_at_once(kernels[:30]) == 1
    assert most_at_once(kernels[30:]) >= 25


@pytest.mark.parametrize("phase", ["first_loop_ms", "second_loop_ms"])
def test_streams_keep_their_speed(phase):
    untraced_ms, traced_ms = (
        statistics.median(
            record("streams", tool, name=f"streams {turn}").number(phase) for turn in range(5)
        )
        for tool in ("untraced", "traced")
    )
    assert traced_ms == pytest.approx(untraced_ms, rel=0.03)


def test_the_second_loop_of_streams_confirms_the_saving_of_the_first():
    untraced, traced = record("streams", "untraced"), record("streams")
    saved_ms = untraced.number("first_loop_ms") - untraced.number("second_loop_ms")
    assert traced.warnings[0]["id"] == "single-stream"
    assert traced.warnings[0]["saving_ns"] / 1e6 == pytest.approx(saved_ms, rel=0.1)


@pytest.mark.parametrize(
    "form, trigger", [("timers", "cudaEventCreate"), ("timers --clock", "cudaFree")]
)
def test_start_up_is_charged_to_the_first_call(form, trigger):
    run = record(form)
    startup = run.report["startup"]
    startup_ms = (startup["driver_ns"] + startup["context_ns"]) / 1e6
    tracing_ms = run.report["totals"]["tracer_ns"] / 1e6  # The tracer wakes in that call too.
    assert 0.9 * run.number("first_call_ms") - tracing_ms < startup_ms < run.number("first_call_ms")
    assert trigger in run.finding("context-init")["message"]


@pytest.mark.parametrize(
    "form, cause",
    [
        ("vector_add_wrong_arch", "launch-failed"),
        ("first_launch --rejected", "launch-failed"),
        ("first_launch --fault", "sticky-error"),
    ],
)
def test_silent_failures_come_first(form, cause):
    first = record(form).warnings[0]
    assert (first["id"], first["severity"]) == (cause, "error")
    assert site_of(first)[0] in ("vector_add.cu", "first_launch.cu")


def test_a_ptx_only_build_pays_for_jit():
    run = record("first_launch_ptx", env={"CUDA_CACHE_DISABLE": "1"})
    assert 0 < run.report["startup"]["jit_ns"] / 1e6 < 1.1 * run.number("launch_1_ms")
    assert site_of(run.finding("jit"))[0] == "first_launch.cu"


@pytest.mark.parametrize("demo", DEMOS)
def test_kernels_agree_with_nsys(demo):
    traced, peer = record(demo), record(demo, "nsys")
    theirs = defaultdict(list)
    for name, duration_ns in peer.nsys_kernels():
        theirs[name].append(duration_ns)
    ours = {kernel["name"].split("(")[0]: kernel for kernel in traced.report["kernels"]}
    assert ours.keys() == theirs.keys()
    for name, durations_ns in theirs.items():
        assert ours[name]["count"] == len(durations_ns)
        median_ns = statistics.median(durations_ns)
        assert ours[name]["median_ns"] == pytest.approx(median_ns, rel=0.03, abs=1000)
