"""What the kept recordings cost to store and to read. This needs no GPU."""

import json
import os
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

from . import nsight
from .results import output_stem

ROUNDS = 7
# The runs whose times are compared take turns, since a machine's speed drifts.
COMPARED_RUNS = (["storm"], ["torch"], ["tenth", "long"])


@dataclass
class Reading:
    file_bytes: int
    seconds: float | None = None
    peak_bytes: int | None = None
    kernels: int | None = None
    dropped_records: int | None = None
    commands: list[list[str]] = field(default_factory=list)


def time_command(command: list[str]) -> tuple[float, int]:
    """Its seconds and its peak resident bytes."""
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        raise subprocess.CalledProcessError(process.returncode, command)
    return seconds, usage.ru_maxrss * 1024


def time_in_turns(readings: list[Reading]) -> None:
    rounds = [
        [[time_command(command) for command in reading.commands] for reading in readings]
        for _ in range(ROUNDS)
    ]
    for reading, turns in zip(readings, zip(*rounds)):
        if reading.commands:
            reading.seconds = statistics.median(sum(s for s, _ in turn) for turn in turns)
            reading.peak_bytes = max(peak for turn in turns for _, peak in turn)


def read_trace(trace: Path, analyzer: Path) -> Reading:
    reading = Reading(trace.stat().st_size)
    if analyzer.exists():
        reading.commands = [[str(analyzer), str(trace)]]
        report = json.loads(subprocess.check_output([analyzer, "--json", trace]))
        reading.kernels = report["totals"]["kernels"]
        reading.dropped_records = report["health"]["dropped_records"]
    return reading


def read_nsys(stem: Path) -> Reading | None:
    """Conversion and export are left out of nsys's time."""
    database = nsight.to_sqlite(stem)
    if not nsight.report_file(stem).exists():
        print(f"{stem.name}: set NSYS_IMPORTER to convert the .qdstrm", file=sys.stderr)
        return None
    reading = Reading(nsight.report_file(stem).stat().st_size)
    if database and nsight.READER:
        reading.commands = list(nsight.summary_commands(database))
    return reading


def read_recordings(folder: Path, analyzer: Path) -> dict[tuple[str, str], Reading]:
    """By run and tool."""
    readings = {}
    for runs in COMPARED_RUNS:
        for run in runs:
            for trace in sorted(folder.glob(f"{run}.full*.zst")):
                readings[run, trace.stem.removeprefix(f"{run}.")] = read_trace(trace, analyzer)
            stem = output_stem(folder, run, "nsys")
            if nsight.recorded(stem) and (reading := read_nsys(stem)):
                readings[run, "nsys"] = reading
        time_in_turns([reading for (run, _), reading in readings.items() if run in runs])
    return readings
