"""Input past a stated limit is refused by name, within little memory and processor time."""

import gzip
import json
import sqlite3
import struct
import zlib

import pytest

from conftest import ANALYZER, SANITIZER
from foreign import both_tools, readback_run, varied_run

MIB = 1 << 20
EVENTS = b'{"traceEvents": ['


def capped(desk, *arguments, status=2):
    """A sanitizer reserves terabytes of address space, so it runs without the caps."""
    caps = ["prlimit", f"--as={256 * MIB}", "--cpu=20"] if SANITIZER == "none" else []
    return desk.run(*caps, ANALYZER, *arguments, status=status, traced=False)


def bomb(path, head, unit, mebibytes):
    """gzip members may follow one another, so one is made and repeated."""
    path.write_bytes(gzip.compress(head) + gzip.compress(unit * (MIB // len(unit))) * mebibytes)
    return path


@pytest.mark.parametrize(
    "head, unit, message",
    [
        (EVENTS, b"[", "64 levels"),
        (EVENTS + b'{"name": "', b"a", "16 MiB"),
        (EVENTS + b'{"ts": ', b"1", "16 MiB"),
        (EVENTS, b" ", "16 MiB"),
        (EVENTS, b"{},", "500 times its size"),
    ],
)
def test_json_bombs(desk, head, unit, message):
    assert message in capped(desk, bomb(desk.folder / "bomb.gz", head, unit, 4096)).stderr


def test_json_is_streamed(desk):
    noise = [zlib.crc32(b"%d" % index) for index in range(8000)]
    unit = json.dumps([{"ph": "X", "cat": "other", "name": f"{n:0400}"} for n in noise[:2000]])
    path = bomb(desk.folder / "big.json.gz", EVENTS, unit[1:-1].encode() + b",", 400)
    with path.open("ab") as file:
        file.write(gzip.compress(b'{"ph":"X","cat":"kernel","ts":1,"dur":2,"pid":0,"tid":7}]}'))
    report = json.loads(capped(desk, path, "--json", status=0).stdout)
    assert report["totals"]["kernel_ns"] == 2000 and report["health"]["complete"]


@both_tools
def test_too_many_events(desk, suffix):
    path = readback_run().write(desk.folder / f"run.{suffix}")
    assert "more than 100 events" in capped(desk, path, "--max-events", 100).stderr


@both_tools
def test_too_many_gpus(desk, suffix):
    run = varied_run()
    for device in range(1100):
        run.launch(1, device=device, gpu=(2, 3))
    assert "1024 GPUs" in capped(desk, run.write(desk.folder / f"run.{suffix}")).stderr


@both_tools
def test_a_long_name_is_cut(desk, suffix):
    run = varied_run()
    run.launch(500, kernel="k" * MIB, gpu=(510, 900))
    assert (
        desk.report(run.write(desk.folder / f"run.{suffix}"))["kernels"][0]["name"] == "k" * 65536
    )


def database(desk, script):
    path = varied_run().write(desk.folder / "run.sqlite")
    with sqlite3.connect(path) as db:
        db.executescript(script)
    db.close()
    return path


def test_a_view_is_never_run(desk):
    endless = (
        "WITH RECURSIVE n(start) AS (SELECT 1 UNION ALL SELECT start + 1 FROM n) SELECT * FROM n"
    )
    path = database(desk, f"CREATE VIEW CUPTI_ACTIVITY_KIND_GRAPH_TRACE AS {endless}")
    assert json.loads(capped(desk, path, "--json", status=0).stdout)["totals"]["kernels"] == 3


def test_a_computed_column_cannot_fill_memory(desk):
    column = "text AS (hex(zeroblob(400000000)))"
    script = f"ALTER TABLE NVTX_EVENTS RENAME text TO old; ALTER TABLE NVTX_EVENTS ADD {column}"
    assert "computed" in capped(desk, database(desk, script)).stderr


def test_a_huge_value_in_a_database(desk):
    path = database(desk, f"UPDATE NVTX_EVENTS SET text = zeroblob({17 * MIB}) WHERE rowid = 1")
    assert "16 MiB" in capped(desk, path).stderr


def test_pages_that_are_each_others_children(desk):
    """Twelve inner pages, each naming the next 100 times, make one leaf of 100**12."""
    path = varied_run().write(desk.folder / "run.sqlite")
    with sqlite3.connect(path) as db:
        query = "SELECT rootpage FROM sqlite_master WHERE name = 'CUPTI_ACTIVITY_KIND_KERNEL'"
        (root,) = db.execute(query).fetchone()
        (size,) = db.execute("PRAGMA page_size").fetchone()
    db.close()
    data = path.read_bytes()
    pages = [data[at : at + size] for at in range(0, len(data), size)]
    pages.append(pages[root - 1])
    for _ in range(12):
        cell = struct.pack(">IB", len(pages), 1).ljust(8, b"\0")
        head = struct.pack(">BHHHBI", 5, 0, 100, size - 8, 0, len(pages))
        pages.append((head + struct.pack(">H", size - 8) * 100).ljust(size - 8, b"\0") + cell)
    pages[root - 1] = pages[-1]
    pages[0] = pages[0][:28] + struct.pack(">I", len(pages)) + pages[0][32:]
    path.write_bytes(b"".join(pages))
    assert "more than its size can hold" in capped(desk, path).stderr
