"""Every kernel keeps its own launch. A race shows in some runs only, so each is repeated."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from recording import analyze, planted_line, record

REPEATS = int(os.environ.get("TEST_REPEATS", 4))
AT_ONCE = min(os.cpu_count(), 12)

COUNT_LINES = """
import collections, csv, json, sys
rows = csv.reader(sys.stdin)
name, call, line = map(next(rows).index, ["name", "correlation", "line"])
kernels = [(row[name], row[call], row[line] or 0) for row in rows]
calls = [kernel[1] for kernel in kernels if "in_loop" in kernel[0]]
assert len(set(calls)) == len(calls)
print(json.dumps(collections.Counter(kernel[2] for kernel in kernels)))
"""


def repeated(check):
    with ThreadPoolExecutor(AT_ONCE) as pool:
        list(pool.map(check, range(REPEATS)))


def kernels_by_line(run):
    """Also checks that no two of the loop's kernels share a call."""
    listing = analyze("events", "--csv", "--kind", "kernel", run.trace)
    # In another process, so that the runs are not checked one at a time under the GIL.
    counts = subprocess.check_output([sys.executable, "-c", COUNT_LINES], input=listing.encode())
    return {int(line): count for line, count in json.loads(counts).items()}


LOOP_LINE = planted_line("launch_loop.cu", "loop")[1]
GRAPH_LINE = planted_line("launch_loop.cu", "graph")[1]


@pytest.mark.parametrize("options", ["", " --threads"])
def test_a_long_loop_of_launches(options):
    def check(number):
        run = record(f"tests/launch_loop{options}", name=f"launch_loop{options} {number}")
        assert kernels_by_line(run) == {LOOP_LINE: 200_000, GRAPH_LINE: 200}
        assert run.healths[0]["gpu_complete"]

    repeated(check)


def test_regions_that_begin_and_end_under_other_threads():
    def check(number):
        run = record(
            "tests/launch_loop --threads --regions",
            env={"GPUTRACE_RANGE": "profiler"},
            name=f"launch_loop regions {number}",
        )
        assert kernels_by_line(run).keys() - {GRAPH_LINE} == {LOOP_LINE}
        assert run.healths[0]["unrecorded_launches"] == 0

    repeated(check)


def test_a_window_that_recurs_under_other_threads():
    def check(number):
        run = record(
            "tests/launch_loop --threads",
            env={"GPUTRACE_RANGE": "100ms/200ms"},
            name=f"launch_loop recurring {number}",
        )
        counts = kernels_by_line(run)
        assert counts.keys() - {GRAPH_LINE} == {LOOP_LINE} and counts[LOOP_LINE] < 200_000

    repeated(check)


def test_regions_that_begin_and_end_under_graphs():
    """The first region begins before any graph is ready, and CUPTI's callbacks then stay on."""

    def check(number):
        run = record(
            "tests/launch_loop --threads --graphs --regions",
            env={"GPUTRACE_RANGE": "profiler"},
            name=f"launch_loop graphs {number}",
        )
        assert kernels_by_line(run).keys() == {GRAPH_LINE}

    repeated(check)
