"""What the kept recordings cost to store and to read. This needs no GPU."""

import json
import os
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from . import nsight
from .results import output_stem

REPEATS = 3
REPEAT_LIMIT_S = 5.0


@dataclass
class Reading:
    file_bytes: int
    seconds: float | None = None
    peak_bytes: int | None = None
    kernels: int | None = None
    dropped_records: int | None = None


def time_command(command: list[str]) -> tuple[float, int]:
    """The median seconds, from one run if it is slow, and the peak resident bytes."""
    seconds: list[float] = []
    while len(seconds) < REPEATS and sum(seconds) < REPEAT_LIMIT_S:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        seconds.append(time.perf_counter() - start)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != 0:
            raise subprocess.CalledProcessError(process.returncode, command)
    return statistics.median(seconds), usage.ru_maxrss * 1024


def read_trace(trace: Path, analyzer: Path) -> Reading:
    reading = Reading(trace.stat().st_size)
    if analyzer.exists():
        reading.seconds, reading.peak_bytes = time_command([str(analyzer), str(trace)])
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
        runs = [time_command(command) for command in nsight.summary_commands(database)]
        reading.seconds = sum(seconds for seconds, _ in runs)
        reading.peak_bytes = max(peak_bytes for _, peak_bytes in runs)
    return reading


def read_recordings(folder: Path, analyzer: Path) -> dict[tuple[str, str], Reading]:
    """By run and tool."""
    readings = {}
    for run in ("storm", "torch", "tenth", "long"):
        for trace in sorted(folder.glob(f"{run}.full*.zst")):
            readings[run, trace.stem.removeprefix(f"{run}.")] = read_trace(trace, analyzer)
        stem = output_stem(folder, run, "nsys")
        if nsight.recorded(stem) and (reading := read_nsys(stem)):
            readings[run, "nsys"] = reading
    return readings
