"""What real recordings say beyond their first finding's id and line, whole and in part."""

import json
import statistics

import pytest

from foreign import CORPUS, RECORDED, shared


def recording(name):
    (path,) = CORPUS.rglob(f"{name}.zst")
    return path


def ids(report, severity=None):
    return [one["id"] for one in report["findings"] if severity in (None, one["severity"])]


def finding_of(desk, trace, name):
    return next(one for one in desk.report(trace)["findings"] if one["id"] == name)


@pytest.mark.parametrize(
    "name, start, end, cause",
    [
        ("triton_constant", "14.5s", "14.7s", "recompile"),
        ("jax_shapes", "12.1s", "12.38s", "recompile"),
        ("frequent_checkpoints", "5.51s", "5.57s", "blocking-io"),
        ("collects_each_step", "6.86s", "7.013s", "garbage-collection"),
    ],
)
def test_a_part_from_the_middle_of_a_loop_has_no_start_up(desk, name, start, end, cause):
    report = desk.report(recording(f"{name}.slow"), "--from", start, "--to", end)
    assert ids(report, "warning")[0] == cause
    assert "slow-start" not in ids(report)


def test_a_part_that_begins_before_the_loop_keeps_its_start_up(desk):
    trace = recording("triton_constant.slow")
    whole, part = desk.report(trace), desk.report(trace, "--from", "1s")
    assert part["findings"][0]["count"] == whole["findings"][0]["count"]
    assert "slow-start" in ids(part)


def test_a_faster_host_cannot_save_the_gpus_time(desk):
    report = desk.report(recording("sorts_under_lock.slow"))
    idle_ns = report["steps"]["span_ns"] - report["steps"]["gpu_busy_ns"]
    assert 0.98 * idle_ns < report["findings"][0]["steady_saving_ns"] < 1.001 * idle_ns


def test_fixes_together_save_no_less_than_one(desk):
    said = desk.analyze(RECORDED / "torch_repeats.zst").stdout
    assert "1. Would save 1.53 ms a step" in said and "together would save 1.53 ms" in said


def test_the_host_is_no_limit_where_the_gpu_fills_the_steps(desk):
    assert "host-bound" not in ids(desk.report(recording("collects_each_step.fixed")))
    assert "host-bound" in ids(desk.report(recording("one_worker.fixed")))


def test_a_backward_pass_between_two_equal_samples_keeps_its_line(desk):
    kernels = desk.analyze("events", recording("edit_distance.slow"), "--kind", "kernel").stdout
    assert "training.py:22" in kernels and "edit_distance.py:14" not in kernels


def test_idle_workers_are_not_said_to_be_too_few(desk):
    finding = finding_of(desk, recording("one_worker.fixed"), "data-loader")
    assert "12 child processes" in finding["detail"] and "will not help" in finding["fix"]


def test_an_sqlite_export_keeps_what_slow_products_are_priced_by(desk):
    trace = recording("odd_vocabulary.slow")
    desk.analyze("export", trace, "-o", "out.sqlite")
    original, again = (desk.report(path)["findings"][0] for path in (trace, "out.sqlite"))
    assert again["id"] == "unaligned-shape"
    assert again["saving_ns"] == pytest.approx(original["saving_ns"], rel=0.02)


def test_a_cause_that_only_moved_is_in_no_joint_prediction(desk):
    difference = desk.report("diff", RECORDED / "layers/eager.zst", RECORDED / "layers/graph.zst")
    assert (difference["fixed"], difference["predicted_saving_ns"]) == (2, None)


def test_a_verdict_stays_when_its_line_changes(desk):
    difference = desk.report("diff", *(recording(f"cupy_formula.{n}") for n in ("slow", "fixed")))
    assert [one["status"] for one in difference["findings"] if one["id"] == "kernel-bound"] == [
        "stays"
    ]


def test_an_operator_for_a_site_gets_pytorchs_advice(desk):
    finding = finding_of(desk, shared("kineto_alexnet.json.gz"), "pageable-copy")
    assert "pin_memory" in finding["fix"]


def test_a_sampled_run_is_never_said_to_lack_samples(desk):
    for trace in (recording("sorts_under_lock.fixed"), RECORDED / "layers/eager.zst"):
        assert "at work on each operator" in finding_of(desk, trace, "host-bound")["detail"]


def test_host_code_that_dwarfs_the_fixes_is_on_the_first_screen(desk):
    assert "two_ranks.py:15" in desk.analyze(RECORDED / "two_ranks/rank1.zst").stdout


def test_a_late_first_load_is_saved_once_and_not_in_each_step(desk):
    finding = finding_of(desk, RECORDED / "token_server.zst", "lazy-load")
    assert finding["steady_saving_ns"] < finding["saving_ns"] / 10


def test_kernels_behind_host_code_are_said_to_be_left_out(desk):
    finding = finding_of(desk, recording("metrics_behind_gpu.healthy"), "kernel-bound")
    assert "leave out" in finding["detail"]


def test_a_librarys_first_call_is_no_cost_of_each_operator(desk):
    finding = finding_of(desk, recording("batched_scores.fixed"), "host-bound")
    assert "setting itself up" in finding["detail"] and "torch" not in finding["fix"]


def test_chains_get_a_stream_each_and_their_kernels_do_not(desk):
    assert (
        "3 chains" in finding_of(desk, recording("interleaved_chains.slow"), "single-stream")["fix"]
    )


def test_a_race_has_the_earlier_line_as_its_via(desk):
    race = finding_of(desk, recording("unawaited_upload.slow"), "stream-race")
    assert (race["via"]["line"], race["site"]["line"]) == (16, 20)


def test_a_plan_shared_by_streams_needs_a_work_area_for_each(desk):
    race = finding_of(desk, recording("pulsar_strengths.slow"), "stream-race")
    assert "cufftSetWorkArea" in race["fix"] and "the 64.1 MiB buffer" in race["detail"]


def test_what_cufft_does_for_a_plan_is_not_the_programs_to_fix(desk):
    report = desk.report(recording("hum_and_orbits.healthy"), "--all")
    compiling = [finding for finding in report["findings"] if finding["id"] == "jit"]
    assert compiling and all("CUDA_CACHE_PATH" in finding["fix"] for finding in compiling)
    assert not any("-arch" in finding["fix"] for finding in compiling)
    assert not {"pageable-copy", "unfused"} & {finding["id"] for finding in report["findings"]}


def test_a_step_of_one_line_is_the_programs_loop_and_its_wait_is_the_programs_too(desk):
    fix = finding_of(desk, recording("empties_cache_deep_model.slow"), "launch-bound")["fix"]
    assert "at empties_cache_deep_model.py:15. Remove that first" in fix


def test_tiles_that_return_in_place_need_more_buffers_on_the_gpu(desk):
    finding = finding_of(desk, recording("tiles_in_place.slow"), "no-overlap")
    assert finding["fix"].startswith("Add two more buffers")
    assert "8.00 MiB" in finding["detail"] and "72.0 MiB" not in finding["fix"]


def test_overlap_keeps_an_upload_behind_the_download_that_it_sends(desk):
    fix = finding_of(desk, recording("round_trips.slow"), "no-overlap")["fix"]
    assert "sends what cudaMemcpyAsync at round_trips.cu:21 brought back" in fix


def test_overlap_keeps_a_download_ahead_of_its_buffers_next_writer(desk):
    fix = finding_of(desk, recording("downloads_in_turn.slow"), "no-overlap")["fix"]
    assert "keep cudaMemcpyAsync at downloads_in_turn.cu:24 ahead of generate" in fix


@pytest.mark.parametrize("name", ["periodic_slab_halos", "relay_through_pointer_table"])
def test_a_wait_that_may_be_needed_is_not_mentioned_for_a_small_gain(desk, name):
    assert "needless-wait" not in ids(desk.report(recording(f"{name}.healthy")))


PACED_BY_HOST = """augments_in_line busy_monitor collects_each_step copies_settings edit_distance
    cudnn_benchmark_shapes one_worker replay_buffer sorts_under_lock triton_constant"""


def test_a_python_loop_less_its_tracing_takes_what_it_does_untraced(desk):
    errors = []
    for name in PACED_BY_HOST.split():
        trace = recording(f"{name}.fixed")
        untraced_ms = json.loads((trace.parent / f"{name}.json").read_text())["fixed_ms"]
        steps = desk.report(trace)["steps"]
        start_ns, end_ns = steps["start_ns"], steps["start_ns"] + steps["span_ns"]
        loop = desk.report(trace, "--from", f"{start_ns}ns", "--to", f"{end_ns}ns")
        left_ms = (steps["span_ns"] - loop["totals"]["tracer_ns"]) / 1e6
        errors.append(left_ms / statistics.median(untraced_ms) - 1)
    assert max(map(abs, errors)) < 0.12 and abs(statistics.median(errors)) < 0.05


def test_a_loop_that_only_tracing_makes_launch_bound_gets_no_warning(desk):
    assert ids(desk.report(recording("sorts_under_lock.fixed")), "warning") == []


def test_a_kernel_that_cusolver_launches_is_nvidias_whatever_its_name(desk):
    finding = finding_of(desk, recording("damped_chain_responses.slow"), "kernel-bound")
    assert "kernel<getrf" in finding["message"] and "NVIDIA's own" in finding["fix"]
    assert "repeating each other's work" not in finding["detail"]


@pytest.mark.parametrize(
    "name, cause, ending",
    [
        ("blocking_chunks", "no-overlap", "no data, once those that do are kept in order."),
        ("interleaved_chains", "single-stream", "share no data."),
    ],
)
def test_work_is_said_to_share_no_data_only_as_far_as_it_does(desk, name, cause, ending):
    assert finding_of(desk, recording(f"{name}.slow"), cause)["detail"].endswith(ending)
