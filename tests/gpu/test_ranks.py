"""Two real NCCL ranks on one GPU. They take turns on it, so their bandwidth means nothing."""

import importlib.util
import json
import socket

import pytest
from recording import REPLAY, analyze, planted_line, record, site_of

pytestmark = pytest.mark.skipif(
    not REPLAY and not importlib.util.find_spec("torch"), reason="no torch"
)


def job_of(form):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"--master-addr=127.0.0.1 --master-port={probe.getsockname()[1]}"
    program = f"python -m torch.distributed.run --nproc-per-node=2 {address} torch_nccl.py {form}"
    run = record(program, "traced", {}, None, f"nccl-{form}")
    assert run.status == 0, run
    return json.loads(analyze("--json", run.folder))


@pytest.mark.parametrize("form, ranks", [("sleeps", [1]), ("turns", [0, 1]), ("replays", [0])])
def test_the_late_ranks_line_is_the_only_warning(form, ranks):
    job = job_of(form)
    warnings = [finding for finding in job["findings"] if finding["severity"] != "info"]
    if form == "turns" and warnings[-1]["id"] == "readback":
        warnings.pop()  # It is right too: without it, the two ranks would count at the same time.
    assert [(site_of(warning), warning["ranks"]) for warning in warnings] == [
        (planted_line("torch_nccl.py", form), ranks)
    ]
    assert "server" not in json.dumps(job["findings"])
    assert job["job"]["matched_operations"] >= 24
