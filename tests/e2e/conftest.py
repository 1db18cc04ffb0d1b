"""Fixtures that run the built libtrace.so and analyzer over the fake CUDA.

    def test_launch(lab):
        lab.run(lab.program("launches"), 10, GPUTRACE_MODE="light")  # programs/launches.c
        assert lab.report()["totals"]["calls"] > 10                  # the analyzer's --json
        assert len(lab.records().calls("cuLaunchKernel")) == 10      # what was stored

GPUTRACE_BUILD names the build folder; the default is build/. GPUTRACE_LIBTRACE names another
library to test, such as the tarball's.
"""

import functools
import json
import os
import platform
import signal
import subprocess
import threading
import time
from collections import Counter
from pathlib import Path

import pytest

import emulation
from records import ROOT, Records

BUILD = Path(os.environ.get("GPUTRACE_BUILD", ROOT / "build")).resolve()
E2E = Path(__file__).parent
PROGRAMS = E2E / "programs"  # Those that several subjects share, and check.h
FAKE = BUILD / "tests/fake"
LIBTRACE = Path(os.environ.get("GPUTRACE_LIBTRACE", BUILD / "preload/libtrace.so"))
ANALYZER = BUILD / "analyzer/gputrace-analyze"
SANITIZER, *CUDA_FLAGS = (BUILD / "tests/e2e/toolchain.txt").read_text().splitlines()
THREAD_SUPPRESSIONS = ROOT / "tests/e2e/sampling/thread.supp"
TIMEOUT_S = 120
LIFETIME_S = 2 * TIMEOUT_S
IS_EMULATED = emulation.start(BUILD)
PROCESSOR = "aarch64" if IS_EMULATED else platform.machine()

ROUTES = {
    "static": [FAKE / "libcudart.a"],
    "shared": ["-L", FAKE, "-lcudart"],
    "driver": ["-L", FAKE, "-lcuda"],
    "none": [],
}


# A background job starts with these ignored, which the programs would inherit. A handler is not.
for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, lambda *_: None)


def pytest_collection_modifyitems(items):
    if IS_EMULATED:
        emulation.choose_tests(items)


def source_of(name):
    """The one file of that name in any programs/ folder."""
    (path,) = E2E.glob(f"**/programs/{name}")
    return path


def output_of(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


@functools.cache
def preload_list():
    """A sanitizer's runtime has to be loaded before the library that it instruments."""
    runtimes = {"address": "libasan.so", "thread": "libtsan.so"}
    runtime = runtimes.get(SANITIZER.split(",")[0])
    first = [output_of("cc", f"-print-file-name={runtime}").strip()] if runtime else []
    return ":".join([*first, str(LIBTRACE)])


@pytest.fixture(scope="session")
def compile_program(tmp_path_factory):
    @functools.cache
    def compile_once(name, flags, route, compiler):
        source = source_of(f"{name}.*")
        binary = tmp_path_factory.mktemp("bin") / name
        command = [compiler or ("c++" if source.suffix == ".cc" else "cc"), source, "-o", binary]
        command += ["-g", "-O1", "-Wall", "-Werror", "-D_GNU_SOURCE", "-pthread", *CUDA_FLAGS]
        command += ["-I", PROGRAMS, "-I", ROOT / "tests/fake", *ROUTES[route], *flags, "-ldl"]
        if SANITIZER != "none":
            command += [f"-fsanitize={SANITIZER}"]
        subprocess.run(command, check=True)
        return binary

    return compile_once


class Lab:
    """An empty folder in which programs are traced. Keywords in capitals set variables."""

    def __init__(self, folder, compile_program):
        self.folder = folder
        self.trace = folder / "trace.zst"
        self.compile_program = compile_program
        self.started = []
        self.killers = []

    def program(self, name, *flags, route="static", compiler=None):
        """Compiles programs/NAME.c once a session; route is how it links to CUDA."""
        return self.compile_program(name, flags, route, compiler)

    def play(self, steps, **variables):
        """Runs programs/puppet.c, whose steps are words: "launch=3 sync"."""
        return self.run(self.program("puppet"), *steps.split(), **variables)

    def play_until_pause(self, steps, **variables):
        process = self.start(self.program("puppet"), *steps.split(), **variables)
        expect_pause(process)
        return process

    def environment(self, traced=True, **variables):
        """Only PATH, HOME and G_SLICE are inherited. A value of None removes a variable."""
        values = {
            "PATH": os.environ["PATH"],
            "HOME": os.environ.get("HOME"),
            "G_SLICE": os.environ.get("G_SLICE"),
            "LD_LIBRARY_PATH": FAKE,
            "LD_PRELOAD": preload_list() if traced else None,
            "GPUTRACE_CUPTI": FAKE / "libcupti.so.13",
            "ASAN_OPTIONS": "detect_leaks=0:handle_segv=0",
            "UBSAN_OPTIONS": "halt_on_error=1:print_stacktrace=1",
            "TSAN_OPTIONS": f"halt_on_error=1:atexit_sleep_ms=0:suppressions={THREAD_SUPPRESSIONS}",
            **variables,
        }
        return {name: str(value) for name, value in values.items() if value is not None}

    def start(self, *command, **variables):
        """Starts a program that is killed in the end, so that no test reads its output for ever."""
        process = self.spawn(*command, **variables)
        self.killers.append(threading.Timer(LIFETIME_S, process.kill))
        self.killers[-1].start()
        return process

    def spawn(self, *command, **variables):
        """Starts a program with pipes on all three streams; it is killed when the test ends."""
        pipe = subprocess.PIPE
        process = subprocess.Popen(
            [str(word) for word in command],
            cwd=self.folder,
            env=self.environment(**variables),
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            text=True,
            errors="replace",
        )
        self.started.append(process)
        return process

    def run(self, *command, status=0, **variables):
        """Runs a program to its end and checks its exit status, unless that is None."""
        process = self.spawn(*command, **variables)
        stdout, stderr = process.communicate(timeout=TIMEOUT_S)
        assert status in (None, process.returncode), f"status {process.returncode}\n{stderr}"
        return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)

    def analyze(self, *arguments, status=0, **variables):
        checks = {"ASAN_OPTIONS": None, "LD_LIBRARY_PATH": None, **variables}
        return self.run(ANALYZER, *arguments, status=status, traced=False, **checks)

    def report(self, *arguments):
        """The analyzer's JSON for these arguments, by default the report on trace.zst."""
        return json.loads(self.analyze(*(arguments or [self.trace]), "--json").stdout)

    def records(self, name="trace.zst"):
        return Records(BUILD / "tests/e2e/dump-trace", self.folder / name)

    def synthesize(self, name, *options):
        """A made-up trace; scripts/benchmarking/programs/synthetic_trace.c has the options."""
        output_of(BUILD / "tests/e2e/synthetic-trace", self.folder / name, *map(str, options))
        return self.folder / name

    def counts(self):
        """How many records of each kind trace.zst has, for traces too large to list."""
        listing = output_of(BUILD / "tests/e2e/dump-trace", "--count", self.trace)
        return Counter({kind: int(count) for kind, count in map(str.split, listing.splitlines())})

    def wait_for_launches(self, count):
        """Until a running program's trace holds that many kernels, and their calls."""

        def written():
            trace = self.records()
            return len(trace.of("kernel")) == len(trace.launches()) == count

        wait_for(written)

    def files(self):
        return sorted(
            str(p.relative_to(self.folder)) for p in self.folder.rglob("*") if p.is_file()
        )

    def close(self):
        for killer in self.killers:
            killer.cancel()
        for process in self.started:
            with process:
                process.kill()


@pytest.fixture
def desk(tmp_path, compile_program):
    """A Lab for tests that need only the analyzer."""
    made = Lab(tmp_path, compile_program)
    yield made
    made.close()


@pytest.fixture
def lab(desk):
    if not (FAKE / "libcuda.so.1").exists():
        pytest.skip("libtrace.so and the fake CUDA need the CUDA headers")
    return desk


def wait_for(condition, timeout_s=20):
    """Polls until the condition gives something true, and returns that."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return value


def expect_pause(process):
    assert process.stdout.readline() == "paused\n", process.stderr.read()


def resume(process):
    """Lets a paused puppet go on to its next pause."""
    print(file=process.stdin, flush=True)
    expect_pause(process)


def finish(process):
    """Lets a paused puppet run to its end, and returns its stderr."""
    _, stderr = process.communicate("\n", timeout=TIMEOUT_S)
    assert process.returncode == 0, stderr
    return stderr


def line_of(source, text):
    """The number of the one line of a file in programs/ that holds the text."""
    lines = source_of(source).read_text().splitlines()
    (number,) = [i for i, line in enumerate(lines, 1) if text in line]
    return number


unsanitized = pytest.mark.skipif(SANITIZER != "none", reason="a sanitizer changes what is tested")
