"""Which frames of an interpreted program a report shows, on recordings with known contents."""

import re

import pytest

from support import hwk

PYTHON = "/usr/bin/python3.11"
BASE = 0x400000
LOOP, COLD = 0x50000, 0x20000
RANGES = [(BASE + LOOP, BASE + LOOP + 0x1000), (BASE + COLD, BASE + COLD + 0x100)]
EVAL = "_PyEval_EvalFrameDefault"


def frame_of(profile, word):
    """`f.py` is Python, `lib:f` and `k:f` lie outside the interpreter, `f+g` has g inlined, and a
    number is the file offset of a frame without a name."""
    if word.endswith(".py"):
        return profile.frame(word[:-3], kind=hwk.RUNTIME, file="src/app.py")
    if word.startswith("k:"):
        return profile.frame(word[2:], kind=hwk.KERNEL)
    if word.startswith("0x"):
        return profile.frame(path=PYTHON, address=int(word, 16))
    path = "/lib/libother.so" if word.startswith("lib:") else PYTHON
    return profile.frame(*word.removeprefix("lib:").split("+"), path=path)


def save(path, *stacks, **settings):
    profile = hwk.Profile()
    profile.runtime(PYTHON, RANGES, BASE)
    for stack in stacks:
        profile.sample(*(frame_of(profile, word) for word in stack.split()), **settings)
    return profile.save(path)


@pytest.fixture
def shown(hotwick, folder):
    """The folded stack of one sample, without its thread and in the words of frame_of()."""
    def run(stack, *options):
        save(folder / "hotwick.hwk", stack)
        line = hotwick.run("report", "-f", "folded", *options).stdout
        frames = re.fullmatch(r"app;(.*) 1\n", line)[1]
        return frames.replace(" (src/app.py)", ".py").replace("python3.11+", "").replace(";", " ")
    return run


@pytest.mark.parametrize("recorded, expected", [
    (f"_start lib:__libc_start_main Py_BytesMain pymain_run_file run_mod.lto_priv.0 "
     f"PyEval_EvalCode {EVAL} main.py work.py", "_start __libc_start_main main.py work.py"),
    (f"lib:start_thread pythread_wrapper thread_run method_vectorcall {EVAL} run.py",
     "start_thread run.py"),
    (f"{EVAL}+Py_DECREF+inner a.py", "a.py"),
    ("_TAIL_CALL_BINARY_OP a.py _PyObject_MakeTpCall type_call", "a.py"),
    (f"{EVAL} a.py type_call slot_tp_init _PyFunction_Vectorcall {EVAL} b.py", "a.py b.py"),
    (f"{EVAL} a.py cfunction_vectorcall_FASTCALL builtin_sorted list_sort+sort_impl"
     f"+PyObject_CallOneArg+helper _PyEval_Vector {EVAL} key.py",
     "a.py builtin_sorted list_sort sort_impl_[i] key.py"),
    (f"{EVAL} a.py _PyObject_GC_New gc_collect_main", "a.py _PyObject_GC_New gc_collect_main"),
    (f"{EVAL} a.py PyObject_GetItem dict_subscript", "a.py PyObject_GetItem dict_subscript"),
    (f"{EVAL} a.py PyObject_Calloc _PyObject_Calloc", "a.py PyObject_Calloc _PyObject_Calloc"),
    (f"{EVAL} a.py PyObject_GetItem slot_mp_subscript {EVAL} b.py", "a.py b.py"),
    (f"{EVAL} a.py lib:array_vectorcall+PyObject_Call lib:_PyEval_Mine k:call_function",
     "a.py array_vectorcall PyObject_Call_[i] _PyEval_Mine call_function_[k]"),
    (f"{EVAL} a.py cfunction_call+Py_TYPE+builtin_len+PyObject_Size+_PyObject_Call",
     "a.py builtin_len_[i] PyObject_Size_[i]"),
    (f"{EVAL} a.py cfunction_call+Py_TYPE", "a.py"),
    # A stripped interpreter.
    ("0x900 0x910 PyEval_EvalCode 0x920 0x50010 a.py 0x930 0x20010 b.py 0x940 lib:deflate",
     "0x900 a.py b.py 0x940 deflate"),
    ("0x50010 a.py 0x900 lib:qsort 0x910 0x50020 b.py", "a.py 0x900 qsort b.py"),
    ("0x50010 a.py 0x900 PyObject_Call 0x910", "a.py 0x900 0x910"),
    ("0x50010 a.py 0x900 0x50000", "a.py"),
    ("0x50010 a.py 0x200ff", "a.py"),
    ("0x50010 a.py 0x20100", "a.py 0x20100"),
    ("0x50010 a.py 0x1ffff", "a.py 0x1ffff"),
])
def test_internals_are_folded_and_work_stays(shown, recorded, expected):
    assert shown(recorded) == expected


@pytest.mark.parametrize("options", [[], ["--all-frames"]])
def test_stack_without_python_frames_stays_whole(hotwick, folder, options):
    save(folder / "hotwick.hwk", f"Py_RunMain 0x900 {EVAL}+inner 0x20010", f"{EVAL} a.py")
    lines = hotwick.run("report", "-f", "folded", *options).stdout.splitlines()
    assert f"app;Py_RunMain;python3.11+0x900;{EVAL};inner_[i];python3.11+0x20010 1" in lines


def test_all_frames_puts_the_loops_inlines_after_its_python_frames(shown):
    assert shown(f"run_mod+run {EVAL}+do_call_core+inner a.py b.py 0x900 {EVAL}+Py_DECREF c.py",
                 "--all-frames") == (f"run_mod run_[i] {EVAL} a.py b.py do_call_core_[i] "
                                     f"inner_[i] 0x900 {EVAL} c.py Py_DECREF_[i]")


def test_python_only_keeps_every_samples_weight(hotwick, folder):
    save(folder / "hotwick.hwk", f"_start {EVAL} a.py list_sort {EVAL} b.py lib:read k:vfs_read",
         f"_start {EVAL} a.py b.py", "_start Py_Initialize", "k:idle", "", count=3)
    result = hotwick.run("report", "-f", "folded", "--python-only", "--lines")
    assert (result.stdout, result.stderr) == (
        "app;[no Python frames] 9\napp;a (src/app.py:7);b (src/app.py:7) 6\n", "")


def test_python_only_says_when_there_is_no_python(hotwick, folder):
    hwk.example().save(folder / "hotwick.hwk")
    assert "has no Python frames" in hotwick.run("report", "--python-only").stderr


def two_languages(path):
    """Python calls a language that this hotwick does not know, which calls Python."""
    profile = hwk.Profile()
    later = profile.frame("each", kind=hwk.RUNTIME, file="list.xy", language=hwk.LATER_LANGUAGE)
    marked = profile.frame("b", kind=hwk.RUNTIME, file="b.py", language=hwk.PYTHON)
    profile.sample("main", frame_of(profile, "a.py"), later, marked, "memcpy", count=2)
    profile.sample("main", later)
    return profile.save(path)


@pytest.mark.parametrize("options", [["--language", "python"], ["--language=PYTHON"],
                                     ["--python-only"]])
def test_a_language_hides_the_frames_of_other_languages(hotwick, folder, options):
    two_languages(folder / "hotwick.hwk")
    assert hotwick.run("report", "-f", "folded", *options).stdout == (
        "app;[no Python frames] 1\napp;a (src/app.py);b (b.py) 2\n")


def test_a_later_language_is_shown_and_survives_merging(hotwick, folder):
    two_languages(folder / "hotwick.hwk")
    assert "app;main;each (list.xy) 1\n" in hotwick.run("report", "-f", "folded").stdout
    merged = hotwick.run("report", "hotwick.hwk", "hotwick.hwk", "-f", "folded", "--python-only")
    assert merged.stdout == "app;[no Python frames] 2\napp;a (src/app.py);b (b.py) 4\n"
    refusal = hotwick.run("symbolize", "hotwick.hwk", "-o", "hotwick.hwk", status=1)
    assert "needs a newer hotwick" in refusal.stderr


@pytest.mark.parametrize("command", ["report", "diff"])
def test_an_unknown_language_gets_the_list_of_known_ones(hotwick, command):
    message = hotwick.run(command, "--language", "cobol", status=2).stderr
    assert "cobol" in message and "expected python" in message


def test_all_frames_and_python_only_exclude_each_other(hotwick):
    assert "choose one" in hotwick.run("report", "--python-only", "--all-frames", status=2).stderr


def test_grep_searches_hidden_frames_too(hotwick, folder):
    save(folder / "hotwick.hwk", f"{EVAL} a.py lib:deflate", f"{EVAL} b.py")
    result = hotwick.run("report", "-f", "folded", "--python-only", "--grep", "deflate")
    assert result.stdout == "app;a (src/app.py) 1\n"


def test_time_in_the_loop_is_the_python_functions_own(hotwick, folder):
    save(folder / "hotwick.hwk", f"{EVAL} a.py", "0x20010 a.py", f"{EVAL} a.py _PyEval_Vector",
         f"{EVAL} a.py lib:deflate")
    top = hotwick.run("report").stdout
    assert re.search(r"75.0% +100.0% +3 +app.py +a \(src/app.py\)", top)
    assert "--python-only" in top
    assert "--python-only" not in hotwick.run("report", "--python-only").stdout


def test_merged_recordings_keep_their_runtimes(hotwick, folder):
    hwk.example().save(folder / "native.hwk")
    save(folder / "python.hwk", "0x20010 a.py 0x50010", stop="too_deep")
    result = hotwick.run("report", "native.hwk", "python.hwk", "python.hwk", "-f", "folded")
    assert "app;[truncated];a (src/app.py) 2" in result.stdout.splitlines()
