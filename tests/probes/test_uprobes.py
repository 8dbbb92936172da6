"""uprobe and usdt events count exactly, and say what they could not find."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support.builder import source_path
from support.debug import split
from support.host import require, wait_until
from support.python.interpreters import DEBIAN
from support.stacks import Stacks

pytestmark = pytest.mark.root

CALLS = 1234
FILES = ("probed.c", "probed_x86_64.S")


@pytest.fixture
def program(build):
    return build(*FILES)


def flags(events):
    return [word for event in events for word in ("-e", event)]


def record(hotwick, events, *command, options=(), **run):
    recording = hotwick.record(*command, frequency=None, options=[*flags(events), *options], **run)
    assert recording.info["lost"] == 0
    return recording


def hits(hotwick, recording, event):
    return Stacks.parse(hotwick.run("report", recording.path, "-e", event, "-f", "folded").stdout)


def count_each(hotwick, events, *command):
    recording = record(hotwick, events, *command)
    return [hits(hotwick, recording, event).total for event in events]


def statuses(recording):
    return {probe["symbol"]: probe["status"] for probe in recording.info["probes"]}


def semaphore(process):
    process.stdin.write("\n")
    process.stdin.flush()
    return int(process.stdout.readline())


def attach(hotwick, program, *events):
    """Returns the target and the recorder, once the probes are on."""
    target = hotwick.spawn(program, "wait", stdin=subprocess.PIPE)
    assert semaphore(target) == 0
    recorder = hotwick.start("record", "-o", "attached.hwk", "-p", target.pid,
                             *flags([*events, f"usdt:{program}:shop:sale"]))
    wait_until(lambda: semaphore(target) == 1, "the semaphore is set")
    return target, recorder


@pytest.mark.parametrize("mode, runs", [("", 1), ("threads", 4), ("fork", 2), ("exec", 2)])
def test_every_call_is_one_hit(hotwick, program, mode, runs):
    events = [f"uprobe:{program}:hit_leaf", f"uprobe:{program}:hit_framed", "uprobe:libc:getppid",
              f"usdt:{program}:shop:sale"]
    assert count_each(hotwick, events, program, mode) == [runs * CALLS] * len(events)


@pytest.mark.parametrize("function", ["hit_leaf", "hit_framed"])
def test_stack_is_whole_and_has_the_true_caller(hotwick, program, function):
    stacks = record(hotwick, [f"uprobe:{program}:{function}"], program).stacks

    assert stacks.heaviest.count == CALLS
    assert stacks.heaviest.frames[0] == "_start"
    assert stacks.heaviest.frames[-3:] == ("main", "caller", function)


def test_glob_counts_aliases_once_and_follows_an_ifunc(hotwick, program):
    recording = record(hotwick, [f"uprobe:{program}:hit_*"], program)

    assert recording.stacks.total == 3 * CALLS
    assert recording.stacks.ending_in("chosen").total == CALLS
    assert statuses(recording) == {"hit_alias": "attached", "hit_leaf": "alias",
                                   "hit_framed": "attached", "hit_indirect": "attached"}


def test_events_at_one_place_each_get_their_hit(hotwick, program):
    events = [f"uprobe:{program}:hit_leaf", f"uprobe:{program}:hit_alias",
              f"uprobe:{program}:marked", f"usdt:{program}:shop:refund", f"usdt:{program}:s*:*"]
    assert count_each(hotwick, events, program) == [CALLS] * 4 + [2 * CALLS]


def test_loops_and_shared_tails_do_not_add_hits(hotwick, program):
    events = [f"uprobe:{program}:odd_{name}" for name in ("loop", "shared", "loop+0x3")]
    assert count_each(hotwick, events, program) == [CALLS, CALLS, 3 * CALLS]


def test_glob_leaves_data_among_the_code_alone(hotwick, program):
    recording = record(hotwick, [f"uprobe:{program}:odd_*"], program)
    assert statuses(recording).keys() == {"odd_loop", "odd_shared", "odd_intruder"}


def test_spellings_of_a_file(hotwick, program, folder):
    (folder / "link").symlink_to(program)
    events = [*(f"uprobe:{name}:getppid" for name in ("c", "libc", "libc.so.6")),
              *(f"uprobe:{name}:hit_leaf" for name in ("./link", "link", "probed"))]
    assert count_each(hotwick, events, program) == [CALLS] * len(events)


def test_call_counts_for_the_function_and_not_for_what_is_inlined_at_its_start(hotwick, build):
    program = build("inlined_start.c", flags=["-g", "-fcf-protection=none"])
    calls, passes = f"uprobe:{program}:probed", f"uprobe:{program}:probed+0x0"
    recording = record(hotwick, [calls, passes], program)

    def innermost(event):
        stacks = hits(hotwick, recording, event)
        return {stack.user[-1] for stack in stacks}, stacks.total

    assert innermost(calls) == ({"probed"}, CALLS)
    assert innermost(passes) == ({"note_[i]"}, CALLS)


def test_too_few_hits_for_the_period_are_not_called_none(hotwick, program):
    recording = record(hotwick, [f"uprobe:{program}:hit_leaf"], program, options=["-c", CALLS * 10])

    assert "lower -c" in recording.result.stderr


def test_process_whose_main_thread_has_ended_is_not_silently_missed(hotwick, build):
    target = hotwick.spawn(build("no_main_thread.c"), stdin=subprocess.PIPE)
    wait_until(lambda: "zombie" in Path(f"/proc/{target.pid}/status").read_text(),
               "its main thread has ended")
    result = hotwick.run("record", "-e", "uprobe:libc:malloc", "-p", target.pid, "-d", "100ms")

    assert "the main thread of 'no_main_thread' has ended" in result.stderr


def test_copy_of_a_file_is_another_file(hotwick, program, folder):
    copy = shutil.copy(program, folder / "copy")
    events = [f"uprobe:{program}:hit_leaf"]
    assert count_each(hotwick, events, "sh", "-c", '"$0"; "$1"', program, copy) == [CALLS]


def test_library_that_is_loaded_later(hotwick, build, program):
    library = build(*FILES, flags=["-shared", "-fPIC"], name="liblate.so.1")
    assert count_each(hotwick, ["uprobe:late:hit_leaf"], program, "load", library) == [CALLS]


def test_path_inside_another_root(hotwick, build, folder):
    shutil.copy(build(*FILES, flags=["-static"]), folder / "real")
    (folder / "app").symlink_to("/real")
    command = [require("unshare"), "--mount", f"--root={folder}", "/app"]
    assert count_each(hotwick, ["uprobe:/app:hit_leaf"], *command) == [CALLS]


def test_private_function_from_a_debug_file(hotwick, program, folder):
    stripped, _ = split(program, folder / "stripped", folder / "stripped.debug")
    assert count_each(hotwick, [f"uprobe:{stripped}:hit_framed"], stripped) == [CALLS]


def test_stripped_go_method_whose_stack_grows(hotwick, folder):
    subprocess.run([require("go"), "build", "-ldflags=-s -w", "-o", folder / "tree",
                    source_path("probed.go")], check=True)
    assert count_each(hotwick, ["uprobe:./tree:main.(*Tree).Descend"], "./tree") == [CALLS]


def test_cpp_names(hotwick, build):
    program = build("probed.cpp")
    names = {"shop::sell": 1200, "shop::sell(char *)": 1000, "shop::sell(char const*)": 200,
             "shop::weigh": 34, "shop::*": CALLS, "_ZN4shop4sellEPc": 1000}
    events = [f"uprobe:{program}:{name}" for name in names]
    assert count_each(hotwick, events, program) == list(names.values())


def test_cpp_names_as_the_source_has_them(hotwick, build):
    program = build("spellings.cpp")
    names = {"till::add(const char *)": 1, "till::add(char*)": 2,
             "till::add(const till::Box<const int> &, int)": 4,
             "till::Drawer::size()": 8, "till::Drawer::size() const": 16,
             "till::Drawer::count()": 32, "till::Drawer::label": 64, "till::Drawer::label()": 64,
             "till::twice<int>": 128, "till::twice<long>(long)": 256, "till::twice": 384,
             "main + 0": 1}
    events = [f"uprobe:{program}:{name}" for name in names]
    assert count_each(hotwick, events, program) == list(names.values())


def test_near_cpp_names_are_demangled(hotwick, build):
    program = build("spellings.cpp")
    result = hotwick.run("record", "-e", f"uprobe:{program}:twice", "--", program, status=1)
    assert result.stderr.endswith("did you mean till::twice?\n")


@pytest.mark.slow
def test_rust_name(hotwick, folder):
    subprocess.run([require("rustc"), "-O", "-o", folder / "shop", source_path("probed.rs")],
                   check=True)
    assert count_each(hotwick, ["uprobe:./shop:probed::shop::sell"], "./shop") == [CALLS]


def test_python_frames(hotwick):
    script = f"import os\ndef ask():\n    os.getppid()\nfor _ in range({CALLS}):\n    ask()"
    stacks = record(hotwick, ["uprobe:libc:getppid"], DEBIAN.executable, "-c", script).stacks
    assert stacks.through("ask (<string>)").total == CALLS


def test_running_process(hotwick, program):
    event = f"uprobe:{program}:hit_leaf"
    target, recorder = attach(hotwick, program, event)

    hotwick.finish(target, input="go\n")
    hotwick.finish(recorder)
    assert hits(hotwick, hotwick.read("attached.hwk"), event).total == CALLS


def test_semaphore_is_cleared_when_hotwick_is_killed(hotwick, program):
    target, recorder = attach(hotwick, program)
    recorder.kill()

    wait_until(lambda: semaphore(target) == 0, "the semaphore is cleared")
    hotwick.finish(target, input="go\n")


@pytest.mark.parametrize("event, message", [
    ("uprobe:libc:malloc@GLIBC_2.2.5", "leave out the '@'"),
    ("uprobe:{}:hit_laef", "has no function hit_laef; did you mean hit_leaf?"),
    ("uprobe:libc:getpppid", "did you mean getppid"),
    ("uprobe:{}:odd_loop+1", "inside an instruction; the nearest ones start at +0x0 and +0x3"),
    ("uprobe:{}:odd_loop+0x100", "the function has only 0x6 bytes"),
    ("uprobe:{}:vector_store+0", "the kernel would take the vector instruction"),
    ("uprobe:./absent:main", "./absent: No such file"),
    ("usdt:{}:shop:sael", "did you mean shop:sale"),
    ("usdt:{}:warehouse:sale", "did you mean shop:sale"),
])
def test_mistake_is_refused_before_the_command_runs(hotwick, program, folder, event, message):
    result = hotwick.run("record", "-e", event.format(program), "--", "touch", "ran", status=1)

    assert message in result.stderr
    assert not os.path.exists(folder / "ran")


def test_mistake_in_a_file_that_only_the_target_finds(hotwick, program):
    result = hotwick.run("record", "-e", "uprobe:probed:hit_laef", "--", program, status=1)
    assert "did you mean hit_leaf?" in result.stderr


def test_file_that_was_never_mapped(hotwick, program):
    unknown = hotwick.run("record", "-e", "uprobe:libnowhere:f", "--", "true", status=1)
    unused = record(hotwick, [f"uprobe:{program}:hit_leaf"], "true")

    assert "never mapped libnowhere" in unknown.stderr
    assert f"never mapped {program}" in unused.result.stderr


def test_library_in_capitals_is_told_that_case_matters(hotwick):
    result = hotwick.run("record", "-e", "uprobe:LIBC:malloc", "--", "true", status=1)
    assert "letter case matters" in result.stderr


def test_allow_missing_records_the_rest(hotwick, program):
    events = [f"uprobe:{program}:{name}" for name in ("hit_leaf", "absent", "odd_loop+1")]
    recording = record(hotwick, events, program, options=["--allow-missing"])

    assert hits(hotwick, recording, events[0]).total == CALLS
    assert statuses(recording) == {"hit_leaf": "attached", "absent": "failed",
                                   "odd_loop+1": "failed"}


@pytest.mark.parametrize("pattern, names", [
    ("uprobe:{}:hit_l*", ["hit_leaf"]), ("uprobe:{}:t_fram", ["hit_framed"]),
    ("usdt:{}", ["shop:refund", "shop:sale"]), ("usdt:{}:shop:", ["shop:refund", "shop:sale"]),
])
def test_list_shows_what_a_file_offers(hotwick, program, pattern, names):
    kind = pattern.split(":")[0]
    listed = hotwick.run("list", pattern.format(program)).stdout.splitlines()
    assert listed == [f"{kind}:{program}:{name}" for name in names]


def test_list_finds_a_library_by_its_short_name(hotwick):
    assert "uprobe:libc:malloc" in hotwick.run("list", "uprobe:libc:mall*").stdout.splitlines()
    assert "has no function" in hotwick.run("list", "uprobe:libc:zzz*", status=1).stderr
    assert "no program or library" in hotwick.run("list", "uprobe:libzzz:*", status=1).stderr


def test_stripped_static_program_is_followed_through_its_exec(hotwick, build, program):
    static = build("starter.c", flags=("-static", "-s", "-DSTATIC"))
    assert count_each(hotwick, [f"uprobe:{program}:hit_leaf"], static, "execve", program) == [CALLS]


@pytest.mark.parametrize("how", ["fork", "vfork"])
def test_child_of_a_static_program_is_a_counted_gap(hotwick, build, program, how):
    static = build("starter.c", flags=("-static", "-s", "-DSTATIC"))
    recording = hotwick.record(static, how, program, frequency=None,
                               options=["-e", f"uprobe:{program}:hit_leaf"])

    assert recording.info["lost"] == 1
    assert f"its first calls in {program} may be missing" in recording.result.stderr


def test_child_of_a_running_process_gets_its_probes(hotwick, program):
    shell = hotwick.spawn("sh", "-c", 'read go; "$0" wait; exit', program, stdin=subprocess.PIPE)
    event = f"uprobe:{program}:hit_leaf"
    recorder = hotwick.start("record", "-o", "attached.hwk", "-p", shell.pid,
                             *flags([event, f"usdt:{program}:shop:sale"]))
    wait_until(lambda: any(part.stat().st_size for part in hotwick.folder.glob("*.part")),
               "hotwick records")
    print(file=shell.stdin, flush=True)
    wait_until(lambda: semaphore(shell) == 1, "the semaphore is set")

    hotwick.finish(shell, input="go\n")
    hotwick.finish(recorder)
    assert hits(hotwick, hotwick.read("attached.hwk"), event).total == CALLS
