"""GPUTRACE_SAMPLE, sampling in each mode, and a program that is none the worse for it."""

import os
import time
from pathlib import Path

import pytest
from pythons import PYTHONS, each_supported_python
from samples import MS, Samples, play

from conftest import IS_EMULATED, SANITIZER, source_of, unsanitized, wait_for
from records import C

SOAK_ROUNDS = int(os.environ.get("GPUTRACE_SOAK_ROUNDS", "60"))
forks_beside_threads = pytest.mark.skipif(
    SANITIZER == "thread", reason="it lets no child of a process with threads start one"
)


@pytest.mark.parametrize(
    "variables, period_ms",
    [
        ({}, 2),
        ({"GPUTRACE_SAMPLE": "signal,200hz"}, 5),
        ({"GPUTRACE_MODE": "light"}, 10),
        ({"GPUTRACE_MODE": "light", "GPUTRACE_SAMPLE": "1khz"}, 1),
        ({"GPUTRACE_CONTROL": "control"}, 2),
    ],
)
def test_the_rate_follows_the_variable_and_the_mode(lab, variables, period_ms):
    samples = play(lab, "nap=50 use_cuda nap", **variables)
    assert samples.sampling.period_ns == period_ms * MS
    assert samples.ms("nap") > 100
    assert min(row.start_ns for row in samples.rows) > 50 * MS


@pytest.mark.parametrize("value", ["off", "start,off"])
def test_off_takes_no_samples(lab, value):
    samples = play(lab, "use_cuda nap", GPUTRACE_SAMPLE=value)
    assert not samples.rows and not samples.records.of("sampling")


@pytest.mark.parametrize("value", ["fast", "0hz", "500", "20khz", "off,,start", "start,1.5"])
def test_a_bad_value_costs_one_line(lab, value):
    done = lab.play("launch=1 nap=50", GPUTRACE_SAMPLE=value, GPUTRACE_QUIET=1)
    (line,) = done.stderr.splitlines()
    assert line.startswith(f"gputrace: ignoring GPUTRACE_SAMPLE={value}: expected")
    assert Samples(lab.records()).sampling.period_ns == 2 * MS


@pytest.mark.parametrize("value", [None, "start"])
def test_nothing_is_written_outside_a_region(lab, value):
    steps = "nap use_cuda nap profile=1 nap profile=0 nap profile=1 nap profile=0 nap"
    samples = play(lab, steps, GPUTRACE_RANGE="profiler", GPUTRACE_SAMPLE=value)
    changes = sorted({(row.since_ns, row.state) for row in samples.records.of("timing")})
    regions = [(a[0], b[0]) for a, b in zip(changes, changes[1:]) if a[1] == C.TIMING_ON]
    inside = [
        [row for row in samples.rows if start <= row.start_ns and row.end_ns <= end]
        for start, end in regions
    ]
    assert len(inside) == 2 and all(inside) and sum(map(len, inside)) == len(samples.rows)


def test_a_window_cuts_samples_from_before_cuda(lab):
    samples = play(lab, "nap=900 use_cuda", GPUTRACE_RANGE="500ms-600ms", GPUTRACE_SAMPLE="start")
    assert samples.rows
    assert all(500 * MS <= row.start_ns and row.end_ns <= 600 * MS for row in samples.rows)


def test_the_flight_recorder_keeps_the_newest_samples_with_their_stacks(lab):
    samples = play(lab, "use_cuda nap=4500", GPUTRACE_KEEP="1s")
    assert samples.of("nap") and min(row.start_ns for row in samples.rows) > 900 * MS


def test_a_snapshot_has_the_samples_so_far(lab):
    lab.play_until_pause("launch=1 nap=100 pause", GPUTRACE_CONTROL="control")
    (lab.folder / "control").write_text("snapshot")
    wait_for((lab.folder / "trace.zst.snapshot1").exists)
    wait_for(lambda: lab.records("trace.zst.snapshot1").is_complete)
    assert Samples(lab.records("trace.zst.snapshot1")).of(system_call="read")


def test_an_idle_process_keeps_its_trace_current_and_small(lab):
    lab.start(PYTHONS["system"], source_of("python_scenes.py"), "use_cuda", "start_waiters", "idle")

    def idle_ms():
        records = lab.trace.exists() and lab.trace.stat().st_size > 100 and lab.records()
        return Samples(records).ms("idle") if records and records.of("process") else 0

    wait_for(lambda: idle_ms() > 1500)
    before_ms, before_bytes, start = (idle_ms(), lab.trace.stat().st_size, time.monotonic())
    wait_for(lambda: idle_ms() > before_ms + 2500)
    assert (lab.trace.stat().st_size - before_bytes) / (time.monotonic() - start) < 2000
    assert len({row.thread for row in Samples(lab.records()).of("_bootstrap")}) == 20


@unsanitized
def test_an_idle_pool_is_left_out(lab):
    # A thread's turn among 300 comes every 13 rounds, and emulated rounds are slow.
    producer = f"lengthen_producers={10 if IS_EMULATED else 1} run_producers=1"
    samples = play(lab, f"start_pool=300 nap use_cuda nap=1000 {producer}")
    assert len({row.thread for row in samples.rows}) < 10
    assert "producer" in samples.names.values()


def test_without_perf_only_running_threads_lack_native_stacks(lab):
    samples = play(lab, "refuse_perf use_cuda compute nap")
    assert samples.sampling.stack_source == C.STACK_SOURCE_NONE
    assert samples.ms(state=C.THREAD_RUNNING, stack=0) > 20 and samples.ms("nap") > 100


@unsanitized
def test_the_signal_gives_stacks_and_cuts_no_sleep_short(lab):
    samples = play(lab, "refuse_perf use_cuda compute nap_often=500", GPUTRACE_SAMPLE="signal")
    assert samples.sampling.stack_source == C.STACK_SOURCE_SIGNAL
    assert samples.longest("compute").functions[:2] == ["compute", "main"]


@pytest.mark.parametrize(
    "steps, under_way", [("handle_sigurg use_cuda", 0), ("use_cuda compute handle_sigurg", 1)]
)
def test_a_signal_that_the_program_handles_is_not_sent(lab, steps, under_way):
    steps = f"refuse_perf {steps} compute expect_signals={under_way}"
    assert play(lab, steps, GPUTRACE_SAMPLE="signal").ms(state=C.THREAD_RUNNING) > 20


@pytest.mark.parametrize("first", ["nap=1", "refuse_close_range"])
def test_descriptors_are_as_without_sampling(lab, first):
    steps = f"{first} open_pipe use_cuda expect_pipe_to_end nap print_descriptors=200000".split()
    program = lab.program("host_scenes")
    expected = lab.run(program, *steps, GPUTRACE_SAMPLE="off").stdout
    assert lab.run(program, *steps, GPUTRACE_SAMPLE="5khz").stdout == expected


@pytest.mark.skipif(SANITIZER == "thread", reason="closing the writer's descriptor is a race")
def test_closing_every_descriptor_harms_nobody(lab):
    assert play(lab, "use_cuda compute close_all nap").ms("nap") > 100


def test_a_system_that_cannot_keep_descriptors_apart_is_not_sampled(lab):
    samples = play(lab, "refuse_close_range refuse_unshare use_cuda nap")
    assert not samples.rows and "The host was not sampled" in samples.records.notes()


def test_exec_does_not_wait_for_a_sampler_that_cannot_sample(lab):
    steps = "refuse_close_range refuse_unshare use_cuda fail_to_exec=20".split()
    program, start = lab.program("host_scenes"), time.monotonic()
    lab.run(program, *steps)
    assert time.monotonic() - start < 15  # each wait would take 1 s


def test_start_samples_before_cuda(lab):
    samples = play(lab, "nap use_cuda", GPUTRACE_SAMPLE="start")
    first_call_ns = samples.records.calls()[0].start_ns
    assert samples.ms("nap") > 100 and samples.longest("nap").end_ns < first_call_ns


def test_start_leaves_no_sign_of_a_program_without_cuda(lab):
    steps = [lab.program("host_scenes"), "nap=50", "print_descriptors=100000"]
    done = lab.run(*steps, GPUTRACE_SAMPLE="start,5khz")
    assert (done.stdout, done.stderr) == (lab.run(*steps, traced=False).stdout, "")
    assert lab.files() == []


@unsanitized
def test_start_steps_aside_for_a_call_that_needs_one_thread(lab):
    program = lab.program("host_scenes")
    steps = [program, "need_one_thread=50", "nap", "use_cuda"]
    expected = lab.run(*steps, traced=False).stdout
    assert lab.run(*steps, GPUTRACE_SAMPLE="start").stdout == expected
    assert Samples(lab.records(), program).ms("nap") > 100


@unsanitized
@pytest.mark.parametrize("which", range(10))
def test_start_steps_aside_for_a_change_of_user_or_group(lab, which):
    samples = play(lab, f"fail_to_change_ids={which} nap use_cuda", GPUTRACE_SAMPLE="start")
    assert samples.ms("nap") > 100


@unsanitized
@each_supported_python
def test_start_brings_no_warning_to_a_python_that_forks(lab, python):
    script = source_of("python_scenes.py")
    done = lab.run(
        python, script, "fork", "nap", "use_cuda", GPUTRACE_SAMPLE="start", GPUTRACE_QUIET=1
    )
    assert done.stderr == "" and Samples(lab.records()).ms("nap") > 100


@forks_beside_threads
def test_a_forked_child_is_sampled_once_it_uses_cuda_and_has_none_of_its_parents(lab):
    samples = play(lab, "wait_in_poll go_on_in_child use_cuda nap", GPUTRACE_SAMPLE="start")
    assert samples.ms("nap", thread=samples.pid) > 100 and not samples.of("wait_in_poll")


@unsanitized
@pytest.mark.parametrize("first", ["nap=30", "use_cuda"])
def test_the_last_threads_end_still_ends_the_process_and_flushes_its_output(lab, first):
    done = lab.run(lab.program("host_scenes"), first, "end_main_thread", GPUTRACE_SAMPLE="start")
    assert done.stdout == "last\n"


def soak(lab, *command):
    """The sampler's thread has no stderr, so the sanitizers report to files."""
    expected = lab.run(*command, GPUTRACE_SAMPLE="off").stdout
    usual = lab.environment()
    options = {name: usual[name] + ":log_path=report" for name in usual if "SAN_OPTIONS" in name}
    options["TSAN_OPTIONS"] += f":suppressions={Path(__file__).with_name('thread.supp')}"
    done = lab.run(*command, status=None, GPUTRACE_SAMPLE="start,5khz", **options)
    reports = "".join(path.read_text() for path in lab.folder.glob("report.*"))
    assert (done.returncode, done.stdout) == (0, expected), reports + done.stderr
    samples = Samples(lab.records())
    assert samples.records.is_complete and len({row.thread for row in samples.rows}) > 1


def test_soak_in_c(lab):
    library = lab.program("churn", "-DLIBRARY", "-shared", "-fPIC", route="none")
    soak(lab, lab.program("churn"), SOAK_ROUNDS * 3, library)


@each_supported_python
def test_soak_in_python(lab, python):
    if SANITIZER == "thread" and "t/bin" in str(python):
        pytest.skip("it cannot see a free-threaded Python's own locks")
    soak(lab, python, source_of("python_churn.py"), SOAK_ROUNDS)
