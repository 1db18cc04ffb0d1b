"""DRAM traffic is measured right, and the two demos about memory get their answers."""

import csv
import os
import re

import pytest
from recording import REPLAY, record, site_of


def dram_bytes(run, name):
    (kernel,) = [kernel for kernel in run.report["kernels"] if kernel["name"].startswith(name)]
    assert kernel["dram_bytes"] is not None, run.report["health"]["notes"]
    return kernel["dram_bytes"]


def assert_says(run, *patterns):
    assert [pattern for pattern in patterns if not re.search(pattern, run.text)] == [], run.text


def test_known_traffic():
    run = record("tests/copy_kernel", "dram")
    assert run.number("ok") == 1
    assert dram_bytes(run, "copy_gibibyte") == pytest.approx(run.number("traffic_bytes"), rel=0.03)


def test_traffic_agrees_with_nsight_compute():
    run, peer = record("bandwidth --large", "dram"), record("bandwidth --large", "ncu")
    rows = list(csv.DictReader(line for line in peer.stdout.splitlines() if line.startswith('"')))
    assert len(rows) == 2, peer.stdout
    theirs = sum(float(row["Metric Value"].replace(",", "")) for row in rows)
    assert dram_bytes(run, "match") == pytest.approx(theirs, rel=0.1)


def test_without_counters_traffic_is_unknown():
    assert [kernel["dram_bytes"] for kernel in record("bandwidth").report["kernels"]] == [None]


def test_the_bandwidth_report():
    pageable, pinned = record("bandwidth", "dram"), record("bandwidth --fixed")
    assert_says(pageable, "DRAM", "peak", "not limited by memory", "caches", "GB/s", "[Pp]ageable")
    assert_says(pinned, "[Pp]inned", "estimate")


def test_the_vector_add_reports():
    copies, every_block, wrong_arch = [
        record(form) for form in ("vector_add", "vector_add --every-block", "vector_add_wrong_arch")
    ]
    assert_says(copies, "[Ss]tart-up", "[Hh]ost", "[Cc]opies", "[Kk]ernels", r"\badd\b")
    assert_says(every_block, "one pass", r"\d,?\d{3} (times|x)")
    assert_says(wrong_arch, r"-arch=sm_\d+")


@pytest.mark.skipif(
    os.environ.get("TEST_MANAGED") != "1" and not REPLAY, reason="set TEST_MANAGED=1 to run it"
)
@pytest.mark.parametrize("option", ["", "--prefetch-host"])
def test_managed_memory(option):
    run = record(f"vector_add --managed {option}")
    assert run.number("ok") == 1
    migration = run.finding("page-migration")
    assert site_of(migration)[0] == "vector_add.cu" and "refetch" in migration["fix"]
    assert 0 < migration["saving_ns"] / 1e6 < run.number("add_ms")
