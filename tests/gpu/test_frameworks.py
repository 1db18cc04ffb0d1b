"""Frameworks, their profilers and several ranks. Nothing is timed, so they all run at once."""

import importlib.util
import json
import socket

import pytest
from recording import JAX_ENV, REPLAY, analyze, record, record_together

# Each program with the module that it needs.
FRAMEWORKS = {
    "torch_compile.py": "torch",
    "torch_eager.py": "torch",
    "triton_add.py": "triton",
    "jax_steps.py": "jax",
    "cupy_steps.py": "cupy",
}
TOOLS = ["untraced", "traced", "nsys"]
ENV = JAX_ENV | {"TORCHINDUCTOR_COMPILE_THREADS": "1", "OMP_NUM_THREADS": "1"}
AUTOTUNING_SHARE = 0.02


def installed(module):
    return REPLAY or importlib.util.find_spec(module) is not None


def need(module):
    if not installed(module):
        pytest.skip(f"no {module}")


def torchrun_request():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"--master-addr=127.0.0.1 --master-port={probe.getsockname()[1]}"
    program = f"python -m torch.distributed.run --nproc-per-node=2 {address} torch_ranks.py"
    return program, "traced", ENV | {"GLOO_SOCKET_IFNAME": "lo"}, None, "torchrun"


def requests_of(test):
    """What a selected test will ask for."""
    program = test.callspec.params.get("program") if hasattr(test, "callspec") else None
    if program:
        return [(program, tool, ENV) for tool in TOOLS] if installed(FRAMEWORKS[program]) else []
    return {
        "test_torch_profiler_keeps_its_kernels": [("torch_profiler.py", "traced", ENV)],
        "test_jax_profiler_keeps_its_kernels": [
            ("jax_steps.py --profile", tool, ENV) for tool in ("untraced", "traced")
        ],
        "test_two_ranks_give_two_traces_and_one_report": [torchrun_request()],
    }.get(test.name, [])


@pytest.fixture(scope="module", autouse=True)
def recordings(request):
    tests = [test for test in request.session.items if test.module is request.module]
    requests = [wanted for test in tests for wanted in requests_of(test)]
    record_together({wanted[:2]: wanted for wanted in requests}.values())


@pytest.mark.parametrize("program", FRAMEWORKS)
def test_results_are_unchanged(program):
    need(FRAMEWORKS[program])
    untraced, traced = record(program, "untraced", ENV), record(program, "traced", ENV)
    assert untraced.status == 0, untraced
    assert traced.results == untraced.results
    assert [trace.name for trace in traced.folder.glob("*.zst")] == ["trace.zst"]
    health = traced.report["health"]
    assert health["complete"] and health["gpu_timing"] and health["dropped_records"] == 0
    assert any((call["file"] or "").endswith(program) for call in traced.calls())


@pytest.mark.parametrize("program", FRAMEWORKS)
def test_kernel_counts_agree_with_nsys(program):
    need(FRAMEWORKS[program])
    theirs = len(record(program, "nsys", ENV).nsys_kernels())
    ours = record(program, "traced", ENV).report["totals"]["kernels"]
    assert ours == pytest.approx(theirs, rel=AUTOTUNING_SHARE)


def test_torch_profiler_keeps_its_kernels():
    need("torch")
    run = record("torch_profiler.py", "traced", ENV)
    assert run.status == 0, run
    assert run.number("profiled_kernels") == run.number("launches") / 3
    assert len(run.calls(r"cu(da)?LaunchKernel")) >= run.number("launches")
    assert run.report["health"]["notes"]


def test_jax_profiler_keeps_its_kernels():
    need("jax")
    untraced, traced = [record("jax_steps.py --profile", t, ENV) for t in ("untraced", "traced")]
    assert untraced.number("profiled_kernels") >= 50
    assert traced.results == untraced.results
    assert traced.report["totals"]["calls"] >= 150


def test_two_ranks_give_two_traces_and_one_report():
    need("torch")
    run = record(*torchrun_request())
    assert run.status == 0 and run.number("mean") == 200.5, run
    reports = [json.loads(analyze("--json", trace)) for trace in run.folder.glob("*.zst")]
    assert [report["totals"]["kernels"] for report in reports] == [201, 201]
    assert len(json.loads(analyze("--json", run.folder))["ranks"]) == 2
