"""Each release's recordings still open whole, and whatever worked against it still works.

The files in a release-*/ folder hold what that release added. They are never written anew.
"""

import fcntl
import hashlib
import json
from functools import partial
from pathlib import Path

import pytest

from conftest import BUILD, FAKE, unsanitized
from foreign import CORPUS, RECORDED, varied_run

HERE = Path(__file__).parent


def pinned(name):
    """The rows of every release's list of that name."""
    paths = sorted(HERE.glob(f"release-*/{name}"))
    lines = [line for path in paths for line in path.read_text().splitlines()]
    rows = [line.split() for line in lines if not line.startswith("#")]
    assert rows
    return rows


def digest(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()[:12]


def old_recordings():
    """Each one's path by its pinned name. They are known by their content, so they may move."""
    files = [*RECORDED.rglob("*.zst"), *RECORDED.rglob("*.gz"), *CORPUS.rglob("*.zst")]
    paths = {digest(path): path for path in files}
    rows = pinned("recordings.txt")
    gone = [name for name, content, *_ in rows if content not in paths]
    assert not gone, "keep these in tests/recorded/release-VERSION/ when you record them again"
    assert len({name for name, *_ in rows}) == len(rows), "two recordings have one name"
    return {name: paths[content] for name, content, *_ in rows}


def contents(desk, trace):
    report = desk.report(trace)
    totals = [report["totals"][key] for key in "calls kernels copies memsets kernel_ns".split()]
    health = [report["health"][key] for key in ("complete", "dropped_records")]
    return [json.dumps(value) for value in totals + health]


def test_every_recording_opens_whole(desk):
    expected = {name: figures for name, _, *figures in pinned("recordings.txt")}
    assert {name: contents(desk, path) for name, path in old_recordings().items()} == expected


@pytest.fixture
def inputs(desk):
    """A desk with the files that the pinned command lines name."""
    for name, path in old_recordings().items():
        (desk.folder / name).parent.mkdir(exist_ok=True)
        (desk.folder / f"{name}{path.suffix}").write_bytes(path.read_bytes())
    desk.synthesize("drifting.zst", "--kernels", 100_000, "--chunk-rows", 5000, "--leak", 2**20)
    varied_run().write(desk.folder / "nsys.sqlite")
    varied_run().write(desk.folder / "kineto.json")
    (desk.folder / "text.txt").write_text("This is no trace.\n")
    with open(desk.folder / "torch_asleep.zst") as writer:
        fcntl.flock(writer, fcntl.LOCK_EX)  # So `watch` takes its program to be running.
        yield desk


def assert_statuses(name, run):
    expected = {" ".join(words): int(status) for status, *words in pinned(name)}
    assert {line: run(*line.split(), status=None).returncode for line in expected} == expected


def test_commands_flags_and_exit_codes(inputs):
    assert_statuses("commands.txt", inputs.analyze)


@unsanitized
def test_the_gputrace_command(lab):
    (lab.folder / "puppet").symlink_to(lab.program("puppet"))
    (lab.folder / "text.txt").write_text("This is no program.\n")
    assert_statuses("gputrace.txt", partial(lab.run, BUILD / "preload/gputrace", traced=False))


def key_paths(value, path=""):
    """Every key with the way to it: .findings[].site.line"""
    if isinstance(value, dict):
        for key, member in value.items():
            yield f"{path}.{key}"
            yield from key_paths(member, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from key_paths(item, f"{path}[]")


def json_keys(desk, command_lines):
    keys = set()
    for words in command_lines:
        output = json.loads(desk.analyze(*words, "--json", status=None).stdout)
        assert output["schema"] == 1
        keys |= set(key_paths(output, output["kind"]))
    return keys


def missing_keys(name, found):
    return sorted({f"{path}.{key}" for path, *keys in pinned(name) for key in keys} - found)


def test_json_keys(inputs):
    assert missing_keys("json_keys.txt", json_keys(inputs, pinned("json_commands.txt"))) == []


def keys_over_the_fake(lab):
    """What no recording has: migrations, running out of memory, collectives and a straggler."""
    memory = lab.program("memory", "-L", FAKE, "-lcuda")
    keys = set()
    for run in (
        [memory, "managed", "none"],
        [memory, "run-out"],
        [lab.program("server"), "marked"],
    ):
        lab.run(*run)
        keys |= json_keys(lab, [[command, lab.trace] for command in ("report", "stats", "steps")])
    summary = lab.report()
    for rank, waiting_ns in enumerate([0, summary["steps"]["total_ns"] // 2]):
        summary["process"] |= {"rank": rank, "world_size": 2, "pid": 100 + rank}
        summary["steps"]["waiting_ns"] = summary["communication"]["waiting_ns"] = waiting_ns
        (lab.folder / f"{rank}.json").write_text(json.dumps(summary))
    return keys | json_keys(lab, [["0.json", "1.json"]])


def test_json_keys_that_no_recording_has(lab):
    assert missing_keys("json_keys_over_the_fake.txt", keys_over_the_fake(lab)) == []


def test_finding_ids(desk):
    ids = [name for (name,) in pinned("finding_ids.txt")]
    assert set(ids) <= {finding["id"] for finding in desk.report("explain")["findings"]}
    for name in ids:
        assert desk.analyze("explain", name).stdout
    every = ",".join(ids)
    desk.analyze("check", RECORDED / "streams.zst", "--fail-on", every, status=1)
    desk.analyze("check", RECORDED / "streams.zst", "--ignore", every)


def effect(lab, setting):
    """The trace's name, kernels and DRAM samples, what the tracer said, and the sampler's rate."""
    name, value = setting.split("=")
    said = lab.play("launch=3 nap=30 sync", **{name: value}).stderr
    lines = ["silent", "one-line", "more"][min(said.count("\n"), 2)]
    speech = "refused" if f"ignoring {setting}" in said else lines
    (trace,) = lab.files()
    records = lab.records(trace)
    if any("rebuild libtrace.so" in note.text for note in records.of("note")):
        pytest.skip("these headers have no PM sampling")
    where = f"{Path(trace).parent}/*" if "/" in trace else trace
    dram = "dram" if records.of("sample") else "-"
    rates = [f"{10**9 // row.period_ns}hz" for row in records.of("sampling")] or ["-"]
    return [where, str(len(records.of("kernel"))), dram, speech, rates[-1]]


@pytest.mark.parametrize("row", pinned("variables.txt"), ids=lambda row: row[0])
def test_variables(lab, row):
    setting, *expected = row
    assert effect(lab, setting)[: len(expected)] == expected  # 0.1 has no rate.
