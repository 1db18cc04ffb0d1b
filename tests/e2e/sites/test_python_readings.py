"""Reading Python's threads from outside them: frames, the GIL and the collector."""

import json
import re
import statistics
from collections import defaultdict, namedtuple
from pathlib import Path

import pytest

from conftest import LIBTRACE, line_of, preload_list, source_of, unsanitized
from pythons import build_variable, each_python, each_supported_python, is_supported
from records import ROOT, C

SCENES = source_of("scenes.py")
PRELOAD = ROOT / "preload"
SOURCES = [
    *sorted(PRELOAD.glob("sample/python*.c")),
    *(
        PRELOAD / f"stack/{name}.c"
        for name in ("python_code", "python_layout", "modules", "exports")
    ),
    *(PRELOAD / f"base/{name}.c" for name in ("clock", "loader", "next_function", "proc", "table")),
    PRELOAD / "format/buffer.c",
]

Frame = namedtuple("Frame", "function file line")
Reading = namedtuple("Reading", "times flags holder wants_gil stack")


def watch(lab, *command, **variables):
    """Runs a command under programs/python_watcher.c. Returns it, and its readings by scene."""
    flags = ["-shared", "-fPIC", "-Wl,-z,defs", "-I", PRELOAD, *SOURCES]
    watcher = lab.program("python_watcher", *flags, route="none")
    preload = preload_list().replace(str(LIBTRACE), str(watcher))
    done = lab.run(*command, LD_PRELOAD=preload, **variables)
    scenes = defaultdict(list)
    for path in lab.folder.glob("readings-*"):
        for row in path.read_text(errors="replace").split("\n")[:-1]:
            times, scene, flags, holder, wants_gil, *frames = row.split("\t")
            stack = [Frame(f, file, int(line)) for f, file, line in (f.split("|") for f in frames)]
            if int(times):
                scenes[scene].append(Reading(int(times), int(flags), holder, int(wants_gil), stack))
    return done, scenes


def own_stacks(done):
    """What Python itself said of each scene in which it stood still."""
    rows = map(json.loads, done.stdout.splitlines())
    return {name: [Frame(*frame) for frame in stack] for name, stack in rows}


def only_stack(readings):
    (stack,) = {tuple(reading.stack) for reading in readings}
    return list(stack)


def count(readings):
    return sum(reading.times for reading in readings)


def is_free_threaded(python):
    return bool(build_variable(python, "Py_GIL_DISABLED"))


@each_supported_python
def test_frames_are_those_that_python_reports(lab, python):
    done, scenes = watch(lab, python, SCENES, "frames")
    assert len(own_stacks(done)) == 38
    for name, stack in own_stacks(done).items():
        assert only_stack(scenes[name]) == stack, name


@each_supported_python
def test_deep_stacks_keep_both_ends(lab, python):
    done, scenes = watch(lab, python, SCENES, "depths")
    whole = own_stacks(done)["recursion"]
    assert only_stack(scenes["recursion"]) == whole[:64] + whole[-64:]

    def without_importlib(stack):
        return [frame for frame in stack if "importlib" not in frame.file]

    whole, kept = own_stacks(done)["imports"], only_stack(scenes["imports"])
    assert len(whole) > 200 and without_importlib(kept) == without_importlib(whole)
    assert len(kept) == len(without_importlib(whole)) + 41


@each_supported_python
def test_who_holds_the_gil_and_who_waits(lab, python):
    _, scenes = watch(lab, python, SCENES, "gil", PYTHON_GIL=1)

    def seen(scene):
        return {(reading.flags, reading.holder) for reading in scenes[scene]}

    assert seen("holding") == {(C.HOST_FLAG_HOLDS_GIL, "self")}
    assert seen("releasing") == {(0, "none")}
    assert seen("waiting") == seen("locked out") == {(0, "main")}
    assert any(reading.wants_gil for reading in scenes["waiting"])
    assert not any(reading.wants_gil for reading in scenes["locked out"])


@each_supported_python
def test_only_the_collector_is_collecting(lab, python):
    _, scenes = watch(lab, python, SCENES, "collector")

    def collecting(scene):
        return [r for r in scenes[scene] if r.flags & C.HOST_FLAG_COLLECTING and r.stack]

    line = line_of("scenes.py", "# collects")
    right = [reading for reading in collecting("collecting") if reading.stack[0].line == line]
    assert count(right) > 100 and count(right) > 0.99 * count(collecting("collecting"))
    # A neighbour runs while a finalizer has let go of the interpreter.
    assert count(scenes["finalizing"]) >= 300 and not collecting("finalizing")
    if is_free_threaded(python):
        assert {reading.holder for reading in scenes["collecting"]} == {"none"}


@each_supported_python
def test_quick_calls_are_not_given_the_wrong_callers(lab, python):
    """The reader races the thread, so one run can have a burst of torn or wrong readings."""
    lines = ["", *SCENES.read_text().splitlines()]

    def is_possible(stack):
        names = [frame.function for frame in stack]
        return "hurry" in names and all(
            lines[caller.line].endswith(f"# calls {callee.function}")
            for callee, caller in zip(stack[: names.index("hurry")], stack[1:], strict=False)
            if callee.file == str(SCENES)
        )

    whole_shares, wrong_counts = [], []
    for _ in range(5):
        readings = watch(lab, python, SCENES, "hurry")[1]["hurry"]
        whole = [reading for reading in readings if not reading.flags & C.HOST_FLAG_TORN]
        whole_shares.append(count(whole) / count(readings))
        wrong_counts.append(count(reading for reading in whole if not is_possible(reading.stack)))
        for path in lab.folder.glob("readings-*"):
            path.unlink()
    assert statistics.median(whole_shares) > 0.9
    assert statistics.median(wrong_counts) <= 1


@each_supported_python
def test_code_and_threads_that_come_and_go(lab, python):
    _, scenes = watch(lab, python, SCENES, "churn")
    frames = {frame for reading in scenes["churn"] for frame in reading.stack}
    made = {frame for frame in frames if re.fullmatch(r"f\d+", frame.function)}
    assert len(made) > 20
    for frame in made:
        number = int(frame.function[1:])
        assert frame.file == f"made{number}" and frame.line in (0, number % 7 + 1)
    for frame in frames - made:
        if frame.file.startswith("made"):
            assert frame.function == "<module>"
        elif not frame.file.startswith("<frozen ") and not frame.function.startswith("<"):
            assert f"def {frame.function.split('.')[-1]}(" in Path(frame.file).read_text()
    assert not any(r.stack for r in scenes["churn"] if r.flags & C.HOST_FLAG_TORN)


@each_supported_python
def test_a_forked_child_reads_itself(lab, python):
    done, scenes = watch(lab, python, SCENES, "fork")
    assert only_stack(scenes["child"]) == own_stacks(done)["child"]


@each_supported_python
def test_subinterpreters(lab, python):
    done, scenes = watch(lab, python, SCENES, "subinterpreter")
    inner = [Frame("inside", "<string>", 2), Frame("<module>", "<string>", 3)]
    stacks = [[frame._replace(file="<string>") for frame in r.stack] for r in scenes["inner"]]
    assert inner in stacks
    assert only_stack(scenes["outer"]) == own_stacks(done)["outer"]


@each_python
def test_a_python_that_is_loaded_late(lab, python):
    folder = Path(build_variable(python, "LIBDIR"))
    library = next(folder.glob(f"libpython{build_variable(python, 'LDVERSION')}.so.1.0"), None)
    if not library:
        pytest.skip("this Python has no shared library")
    program = "import time\ndef nap(): time.sleep(0.3)\nnap()"
    host = lab.program("python_host", route="none")
    home = build_variable(python, "prefix")
    _, scenes = watch(lab, host, library, "-S", "-c", program, PYTHONHOME=home)
    naps = [r for r in scenes[""] if r.stack[:1] == [Frame("nap", "<string>", 2)]]
    assert naps if is_supported(python) else not scenes[""]


@each_supported_python
def test_a_refused_system_call_is_noted_once(lab, python):
    done, scenes = watch(lab, python, SCENES, "frames", REFUSE_READING=1)
    assert not scenes and done.stderr.count("refuses process_vm_readv") == 1


@unsanitized
@each_supported_python
def test_samples_and_calls_share_their_frames(lab, python):
    lab.run(python, source_of("naps.py"))
    trace = lab.records()
    for size in (1, 2):
        call = trace.call("cudaMemset", bytes=size)
        assert trace.frames(call.script_stack)[0].function == "nap"
        assert trace.of("host_sample", thread=call.thread, script_stack=call.script_stack)
