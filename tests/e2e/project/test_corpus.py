"""How the corpus is filed, and how scripts/scorecard records a folder of programs."""

import argparse
import json
import os
import shutil
import signal
import subprocess
import sys

import pytest

from conftest import ANALYZER, FAKE, LIBTRACE, ROOT, SANITIZER
from foreign import CORPUS, RECORDED

sys.path.append(str(ROOT / "scripts"))
from scoring import record  # noqa: E402
from scoring.programs import find_programs  # noqa: E402

# It stands in for a traced program by leaving a real recording where the tracer would.
SCRIPT = f"""import os, shutil, sys
from shared_steps import WORK_MS
if "GPUTRACE_OUTPUT" in os.environ:  # planted: readback
    shutil.copy("{RECORDED}/streams.zst", os.environ["GPUTRACE_OUTPUT"])  # also: readback
print(f"work_ms={{WORK_MS['--fixed' in sys.argv]}}")
"""


def test_each_program_lies_in_the_folder_of_its_finding():
    programs = find_programs(CORPUS)
    assert programs
    assert [p.path for p in programs if p.path.parts[0] not in (p.planted or ["healthy"])] == []


def test_the_list_of_unseen_programs_names_programs():
    lines = (CORPUS / "written_unseen.txt").read_text().splitlines()
    listed = {line for line in lines if not line.startswith("#")}
    assert listed and listed - {str(program.path) for program in find_programs(CORPUS)} == set()


@pytest.fixture
def scorecard(tmp_path):
    """Writes these files into corpus/, and runs the scorecard on it."""

    def run(files, *arguments, analyzer=ANALYZER, library="empty.so"):
        for name, text in ({"shared_steps.py": "WORK_MS = 30, 10\n"} | files).items():
            (tmp_path / "corpus" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "corpus" / name).write_text(text)
        (tmp_path / "empty.c").touch()
        subprocess.run(["cc", "-shared", "empty.c", "-o", "empty.so"], cwd=tmp_path, check=True)
        command = [sys.executable, ROOT / "scripts/scorecard", *arguments, "--corpus=corpus"]
        command += ["--library", library, "--binaries=bin", "--analyzer", analyzer]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    return run


def test_python_programs_are_timed_traced_and_packed(scorecard, tmp_path):
    packer = tmp_path / "packer"
    packer.write_text('#!/bin/sh\necho "$1" > "$2"\n')
    packer.chmod(0o755)
    files = {"flat.py": SCRIPT, "readback/nested.py": SCRIPT}
    done = scorecard(files, "record", "out", "--rounds=2", "--jobs=2", analyzer=packer)
    assert done.returncode == 0, done.stderr
    assert len(list((tmp_path / "out").rglob("*.json"))) == 2
    for name in ("flat", "readback/nested"):
        assert json.loads((tmp_path / f"out/{name}.json").read_text()) == {
            "source": name.split("/")[-1] + ".py",
            "planted": {"readback": [3, 4]},
            "slow_ms": [30, 30],
            "fixed_ms": [10, 10],
            "problems": [],
            "remarks": [],
            "checksums": {},
            "wrong_runs": 0,
        }
        assert (tmp_path / f"out/{name}.fixed.zst").read_text() == "pack\n"


def test_each_case_is_saved_before_the_next_begins(scorecard, tmp_path):
    second = SCRIPT + "assert os.path.exists('out/first.json')\n"
    scorecard({"first.py": SCRIPT, "second.py": second}, "record", "out", analyzer="none")
    assert json.loads((tmp_path / "out/second.json").read_text())["problems"] == []


def measured(tmp_path, name):
    return json.loads((tmp_path / f"out/{name}.json").read_text())


def test_untidy_output_is_read(scorecard, tmp_path):
    script = r'import os; os.write(1, b"\xff 50%\rsteps=9 work_ms=1.5e1 ms\n")  # planted: jit'
    assert scorecard({"a.py": script}, "record", "out", "--rounds=1").returncode == 0
    assert measured(tmp_path, "a")["slow_ms"] == [15]


def test_results_that_cannot_be_compared_are_pointed_out(scorecard):
    script = "print('work_ms=1')  # planted: no-overlap\n"
    files = {"a.py": script, "b.py": script + "print('checksum=7')"}
    said = scorecard(files, "record", "out", "--rounds=1").stderr
    assert "a: no checksum" in said and "b: no checksum" not in said


def test_a_run_that_leaves_no_trace_or_time_has_a_problem(scorecard, tmp_path):
    done = scorecard({"a.py": "print('work_ms=1')", "b.py": ""}, "record", "out")
    assert measured(tmp_path, "a")["problems"] == ["traced healthy run: no trace"]
    assert "b: traced healthy run: no work_ms" in done.stderr


def test_an_analyzer_that_cannot_run_loses_no_recording(scorecard, tmp_path):
    (tmp_path / "foreign").touch()
    scorecard({"a.py": SCRIPT, "b.py": SCRIPT}, "record", "out", analyzer="foreign")
    assert measured(tmp_path, "b")["slow_ms"] and (tmp_path / "out/b.slow.zst").exists()


@pytest.mark.skipif(SANITIZER != "none" or not LIBTRACE.exists(), reason="needs a plain library")
@pytest.mark.parametrize("only_counts, trace_count", [(False, 2), (True, 1)])
def test_the_tracer_is_heard_and_every_process_is_packed(
    scorecard, tmp_path, monkeypatch, only_counts, trace_count
):
    script = f"""import ctypes, subprocess, sys
cuda = ctypes.CDLL("libcuda.so.1")
assert cuda.cuInit(0) == 0
if sys.argv[1:] or not {only_counts}:
    assert cuda.cuDevicePrimaryCtxRetain(ctypes.byref(ctypes.c_void_p()), 0) == 0
if not sys.argv[1:]:
    subprocess.run([sys.executable, __file__, "child"])
print("work_ms=1")
"""
    packer = tmp_path / "packer"
    packer.write_text('#!/bin/sh\necho "$1" > "$2"\n')
    packer.chmod(0o755)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(FAKE))
    monkeypatch.setenv("GPUTRACE_CUPTI", "lost.so")
    files = {"healthy/a.py": script}
    done = scorecard(files, "record", "out", "--only=a", analyzer=packer, library=LIBTRACE)
    assert "a: gputrace: " in done.stderr and "lost.so" in done.stderr
    traces = {path.name: path.read_text() for path in tmp_path.glob("out/healthy/*.zst")}
    assert "a.healthy.zst" in traces and list(traces.values()) == ["pack\n"] * trace_count


def record_script(folder, script):
    """Records in this process, so that a test can shorten the time limit."""
    (folder / "a.py").write_text(script)
    (folder / "empty.c").touch()
    subprocess.run(["cc", "-shared", "empty.c", "-o", "empty.so"], cwd=folder, check=True)
    paths = {"library": "empty.so", "analyzer": "none", "binaries": "bin", "folder": "out"}
    options = {name: folder / path for name, path in paths.items()}
    record.record(argparse.Namespace(corpus=folder, only=None, rounds=1, jobs=1, **options))
    return measured(folder, "a")


def test_a_child_that_outlives_its_program_is_not_waited_for(tmp_path, monkeypatch):
    monkeypatch.setattr(record, "PYTHON_RUN_LIMIT_S", 10)
    script = f"""import os, subprocess
open("{tmp_path}/child", "w").write(str(subprocess.Popen(["sleep", "60"]).pid))
open(os.environ["GPUTRACE_OUTPUT"], "w")
print("work_ms=1")
"""
    problems = record_script(tmp_path, script)["problems"]
    os.kill(int((tmp_path / "child").read_text()), signal.SIGKILL)
    assert problems == []


def test_a_form_that_timed_out_is_not_run_again(tmp_path, monkeypatch):
    monkeypatch.setattr(record, "PYTHON_RUN_LIMIT_S", 0.2)
    problems = record_script(tmp_path, "import time; time.sleep(60)  # planted: jit")["problems"]
    assert [text for text in problems if "slow" in text] == ["untraced slow run: timed out"]


def test_programs_are_told_from_modules(tmp_path):
    files = {
        "a.py": '"""Reads\nfrom disk"""\nimport os, steps\nif os:\n    from kit.clock import now',
        "b.py": "import queue\nfrom kit import sizes",
        "broken.py": "import (",
        "disk.py": "",
        "queue.py": "x = 1  # planted: jit ",
        **dict.fromkeys(["steps.py", "kit/__init__.py", "kit/clock.py", "kit/sizes.py"], ""),
    }
    (tmp_path / "kit").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert [p.name for p in find_programs(tmp_path)] == ["a", "b", "broken", "disk", "queue"]


def test_a_python_program_may_have_remarks(tmp_path):
    (tmp_path / "a.py").write_text("# undecidable: why\nif 1:\n    # results vary: why\n    pass")
    assert find_programs(tmp_path)[0].remarks == ["undecidable", "results vary"]


def test_a_program_that_a_cut_run_never_reached_is_scored(scorecard):
    files = {"first.py": SCRIPT, "deep/second.py": SCRIPT}
    scorecard(files, "record", "out", "--only=first", "--rounds=1")
    done = scorecard(files, "score", "out")
    assert "not recorded" in done.stdout and "once fixed | 0 of 2" in done.stdout


def test_a_missing_binary_is_built_with_the_libraries_that_it_names(
    scorecard, tmp_path, monkeypatch
):
    compiler = tmp_path / "nvcc"
    compiler.write_text(f'#!/bin/sh\necho "$@" > {tmp_path}/compiled\nexit 1\n')
    compiler.chmod(0o755)
    monkeypatch.setenv("NVCC", str(compiler))
    scorecard({"fft.cu": "// libs: -lcufft -lm\nplan(); // planted: jit\n"}, "record", "out")
    command = (tmp_path / "compiled").read_text()
    assert f"-o {tmp_path}/bin/cases/fft {tmp_path}/corpus/fft.cu -lcufft -lm " in command
    assert json.loads((tmp_path / "out/fft.json").read_text())["problems"]


@pytest.mark.parametrize(
    "files, complaint",
    [
        ({"a.py": "x = 1  # also: jit\n"}, "a.py:1: also: jit, but no line has planted: jit"),
        ({"a.py": "x = 1  # planted: jit (here)\n"}, "a.py: a mark must end its line"),
        ({"a.py": "", "jit/a.cu": ""}, "have the same name"),
    ],
)
def test_a_bad_corpus_is_refused(scorecard, files, complaint):
    done = scorecard(files, "record", "out")
    assert done.returncode == 2 and complaint in done.stderr


@pytest.mark.parametrize(
    "lost, said",
    [("jit.json", "not recorded"), ("jit.fixed.zst", "no report on the fixed form")],
)
def test_a_missing_recording_fails(scorecard, tmp_path, lost, said):
    shutil.copytree(CORPUS / "jit", tmp_path / "kept")
    assert scorecard({}, "score", "kept", "--only=jit").returncode == 0
    (tmp_path / "kept" / lost).unlink()
    done = scorecard({}, "score", "kept", "--only=jit")
    assert done.returncode == 1 and said in done.stdout


def test_a_folder_that_release_0_1_recorded_is_scored(scorecard, tmp_path):
    shutil.copytree(CORPUS / "jit", tmp_path / "old", ignore=lambda *_: ["jit.cu", "jit.json"])
    entry = json.loads((CORPUS / "jit/jit.json").read_text()) | {"name": "jit"}
    del entry["source"]
    (tmp_path / "old/measured.json").write_text(json.dumps([entry]))
    done = scorecard({}, "score", "old", "--only=jit")
    assert done.returncode == 0 and "| 1 of 1 | yes |" in done.stdout
