"""What every command's JSON has in common, on real recordings."""

import shutil

import pytest

from foreign import RECORDED

STREAMS = RECORDED / "streams.zst"


@pytest.mark.parametrize("command", ["report", "timeline", "stats", "events", "steps"])
def test_the_kind_is_the_command(desk, command):
    assert desk.report(command, STREAMS)["kind"] == command


def test_the_other_kinds(desk):
    assert desk.report("explain")["kind"] == "explain"
    assert desk.report("diff", STREAMS, STREAMS)["kind"] == "diff"
    assert desk.report("check", STREAMS, "--fail-on", "jit")["kind"] == "check"
    shutil.copy(STREAMS, desk.folder)
    assert desk.report(".")["kind"] == "report"
    shutil.copy(RECORDED / "token_server.zst", desk.folder)
    assert desk.report(".")["kind"] == "job"
