"""Runs programs on a GPU: untraced for their times, then traced."""

import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from scoring.programs import DEFECTS, Program, find_programs, select

CORPUS = Path(__file__).resolve().parents[2] / "tests/corpus"
RUN_LIMIT_S = 20
PYTHON_RUN_LIMIT_S = 180  # A framework's imports and compilation come first.
WORK = re.compile(r"\bwork_ms=\s*(\d+\.?\d*(?:e[-+]?\d+)?)")


def build_missing(programs: list[Program], options: argparse.Namespace) -> None:
    binaries = [program.binary(options.binaries) for program in programs if not program.is_python]
    if missing := [str(binary) for binary in binaries if not binary.exists()]:
        command = ["make", "-sk", f"-j{os.cpu_count()}", "-C", str(CORPUS)]
        command += [f"CORPUS={options.corpus}", f"OUT={options.binaries}", *missing]
        # One that does not compile is a problem of that program, once it is run.
        subprocess.run(command, stdout=sys.stderr)


def run(command: list[str], env: dict[str, str], limit_s: float) -> tuple[int | None, str, str]:
    """The exit status, or None if it timed out, then stdout and stderr."""
    # Pipes would stay open for as long as any process that the program started.
    with (
        tempfile.TemporaryFile("w+", errors="replace") as out,
        tempfile.TemporaryFile("w+", errors="replace") as err,
    ):
        try:
            status = subprocess.call(
                command, env=env, stdin=subprocess.DEVNULL, stdout=out, stderr=err, timeout=limit_s
            )
        except subprocess.TimeoutExpired:
            status = None
        out.seek(0)
        err.seek(0)
        return status, out.read(), err.read()


def traces_of_run(trace: Path) -> list[Path]:
    """Each process but the first to use CUDA writes NAME.FORM.PID.zst."""
    return sorted(trace.parent.glob(f"{trace.stem}.*zst"))


def run_form(
    program: Program, form: str, options: argparse.Namespace, trace: Path | None = None
) -> float | None:
    """Returns the run's work_ms, or notes in the program why there is none."""
    label = f"{'traced' if trace else 'untraced'} {form} run"
    command = [str(program.binary(options.binaries))]
    env = dict(os.environ)
    if trace:
        env.update(LD_PRELOAD=str(options.library), GPUTRACE_OUTPUT=str(trace), GPUTRACE_QUIET="1")
    elif program.compares_results:
        env["CORPUS_CHECKSUM"] = "1"
    if program.is_python:
        command = [sys.executable, f"{options.corpus / program.path}.py"]
        search_path = [str(options.corpus), env.get("PYTHONPATH")]
        env["PYTHONPATH"] = os.pathsep.join(filter(None, search_path))
    command += ["--fixed"] if form == "fixed" else []
    try:
        status, out, err = run(
            command, env, PYTHON_RUN_LIMIT_S if program.is_python else RUN_LIMIT_S
        )
    except OSError as error:
        program.problems.append(f"{label}: {type(error).__name__}")
        print(f"{program.name}: {error}", file=sys.stderr)
        return None
    may_be_wrong = form == "slow" and bool(program.planted.keys() & DEFECTS)
    work = WORK.search(out)
    if status is None:
        problem = "timed out"
    elif status != 0 and not (status == 1 and may_be_wrong):
        problem = f"exit status {status}"
    elif not work:
        problem = "no work_ms"
    elif trace and not traces_of_run(trace):
        problem = "no trace"
    else:
        # What the tracer lacks, such as CUPTI, must be known while the GPU is at hand.
        for complaint in re.findall(r"gputrace: .*", err):
            print(f"{program.name}: {complaint}", file=sys.stderr)
        program.wrong_runs += status
        if checksum := re.search(r"^checksum=(.+)$", out, re.MULTILINE):
            program.checksums.setdefault(form, []).append(checksum[1])
        elif "CORPUS_CHECKSUM" in env:
            print(f"{program.name}: no checksum, so results are not compared", file=sys.stderr)
        return float(work[1])
    program.problems.append(f"{label}: {problem}")
    print(f"{program.name}:\n{out}{err}", file=sys.stderr)
    return None


def time_program(program: Program, options: argparse.Namespace) -> None:
    needs_untraced_runs = program.has_saving or program.compares_results or program.is_race
    for form in program.forms * options.rounds if needs_untraced_runs else []:
        work_ms = run_form(program, form, options)
        if work_ms is None:
            break
        (program.slow_ms if form == "slow" else program.fixed_ms).append(work_ms)


def pack(trace: Path, analyzer: Path) -> bool:
    # The paths in the programs' debug information are relative to the repository's root.
    command = [str(analyzer), "pack", str(trace)]
    try:
        return subprocess.call(command, stdout=subprocess.DEVNULL, cwd=CORPUS.parents[1]) == 0
    except OSError as error:
        print(error, file=sys.stderr)
        return False


def trace_and_save(program: Program, options: argparse.Namespace) -> None:
    timings = {"slow": program.slow_ms, "fixed": program.fixed_ms}
    figures = [f"{form} {statistics.median(ms):.1f}" for form, ms in timings.items() if ms]
    (options.folder / program.path).parent.mkdir(parents=True, exist_ok=True)
    for form in program.forms:
        trace = program.trace(options.folder, form)
        for earlier in traces_of_run(trace):
            earlier.unlink()
        if f"untraced {form} run: timed out" in program.problems:
            continue
        if (work_ms := run_form(program, form, options, trace)) is not None:
            figures.append(f"traced {form} {work_ms:.1f}")
        traces = traces_of_run(trace)
        if traces and trace not in traces:  # The first only counted devices, and removed its own.
            traces[0] = traces[0].rename(trace)
        if len(traces) > 1:
            figures.append(f"{len(traces)} processes, of which the first is scored")
        if options.analyzer.is_file() and not all([pack(t, options.analyzer) for t in traces]):
            program.problems.append(f"the {form} form could not be packed")
    program.save(options.folder)
    print(f"{program.name}: {', '.join(figures + program.problems)}", file=sys.stderr)


def record(options: argparse.Namespace) -> None:
    if not options.library.is_file():
        raise ValueError(f"no library at {options.library}")
    programs = select(find_programs(options.corpus), options.only)
    if not programs:
        raise ValueError(f"no programs in {options.corpus}")
    if not options.analyzer.is_file():
        print(f"no analyzer at {options.analyzer}, so nothing is packed", file=sys.stderr)
    build_missing(programs, options)
    for first in range(0, len(programs), options.jobs):
        batch = programs[first:][: options.jobs]
        # Timed runs have the machine to themselves.
        for program in batch:
            time_program(program, options)
        with ThreadPoolExecutor(options.jobs) as pool:
            list(pool.map(lambda program: trace_and_save(program, options), batch))
