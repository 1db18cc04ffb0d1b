"""Findings in Python programs name the user's own line. These are timed, so they run alone."""

import importlib.util
import statistics

import pytest
from recording import JAX_ENV, REPLAY, analyze, planted_line, record, site_of

pytestmark = pytest.mark.skipif(
    not REPLAY and importlib.util.find_spec("torch") is None, reason="no torch"
)


def play_readback(turn):
    """The predicted and the measured saving, in milliseconds."""
    slow = record("torch_readback.py", "untraced", name=f"readback {turn}")
    fixed = record("torch_readback.py --fixed", "untraced", name=f"readback fixed {turn}")
    traced = record("torch_readback.py", name=f"readback {turn}")
    assert traced.results == slow.results == fixed.results
    first = traced.warnings[0]
    assert first["id"] == "readback", traced.text
    assert site_of(first) == planted_line("torch_readback.py", "readback")
    return first["saving_ns"] / 1e6, slow.number("work_ms") - fixed.number("work_ms")


def test_a_readback_is_named_with_its_line_and_saving():
    """Python's speed differs from one process to the next, so single runs say little."""
    predicted_ms, saved_ms = map(statistics.median, zip(*map(play_readback, range(5))))
    assert predicted_ms == pytest.approx(saved_ms, rel=0.25)


@pytest.mark.parametrize(
    "cause, advice",
    [
        ("small-copies", "whole tensor"),
        ("pageable-copy", "Python number"),
        ("readback", "fused=True"),
    ],
)
def test_a_habit_gets_advice_in_pytorchs_terms(cause, advice):
    run = record("torch_habits.py")
    line = planted_line("torch_habits.py", cause)
    found = [f for f in run.report["findings"] if (f["id"], site_of(f)) == (cause, line)]
    assert found and advice in found[0]["fix"], run.text


def test_uploading_a_model_is_no_warning():
    run = record("torch_habits.py")
    upload = planted_line("torch_habits.py", "nothing")
    found = [finding for finding in run.report["findings"] if site_of(finding) == upload]
    assert ("pageable-copy", "info") in [(f["id"], f["severity"]) for f in found], run.text
    assert upload not in map(site_of, run.warnings), run.text


@pytest.mark.skipif(not REPLAY and importlib.util.find_spec("jax") is None, reason="no jax")
def test_jaxs_wait_for_the_gpu_is_not_called_host_code():
    run = record("jax_readback.py", env=JAX_ENV)
    causes = [finding["id"] for finding in run.report["findings"]]
    assert "kernel-bound" in causes and "host-bound" not in causes, run.text


def test_a_servers_rare_stall_is_a_warning_and_its_waits_are_not():
    run = record("token_server.py")
    assert run.status == 0, run
    stall = "lazy-load", planted_line("token_server.py", "lazy-load")
    others = [f for f in run.warnings if f["id"] != "no-tensor-cores"]  # It does compute in fp32.
    assert [(finding["id"], site_of(finding)) for finding in others] == [stall], run.text


def test_graph_nodes_and_ranges_are_on_the_timeline():
    run = record("token_server.py")
    replays = {call["correlation"] for call in run.calls("cudaGraphLaunch")}
    assert len(replays) == run.number("tokens")
    nodes = [kernel for kernel in run.of_kind("kernel") if kernel["correlation"] in replays]
    assert len(nodes) >= 5 * len(replays) and len(nodes) % len(replays) == 0
    ranges = [event["name"] for event in run.of_kind("range")]
    assert ranges.count("token") == run.number("tokens")
    assert "request" in analyze("stats", run.trace)
