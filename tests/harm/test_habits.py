"""A launched command runs as it does without hotwick, and hotwick keeps to standard error."""

import os
import re
import resource
import signal
from subprocess import PIPE

import pytest

from support.chains import CHAIN, assert_chain
from support.host import wait_until
from support.processes import ENDLESS_MS, wait_for_cpu_time
from support.terminal import run_on_terminal

COLOUR = re.compile(r"\x1b\[[0-9;]*m")
SIGNAL_STATE = ("grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status")
DESCRIPTORS = ("ls", "/proc/self/fd")
SPIN_AND_SAY_PID = ("sh", "-c", f'echo $$; exec "$0" {ENDLESS_MS}')


@pytest.fixture
def assert_unchanged(hotwick, engine):
    """Checks that a command prints the same with and without hotwick."""
    def compare(*command, **popen):
        alone = hotwick.finish(hotwick.spawn(*command, **popen))
        recorded = hotwick.run("record", "--engine", engine, "--", *command, **popen)
        assert recorded.stdout == alone.stdout != ""

    return compare


def terminal_environment(**variables):
    return {"PATH": os.environ["PATH"], "TERM": "xterm"} | variables


def test_command_keeps_its_streams(hotwick):
    text = "first line\r\nżółć \udcff no newline"
    result = hotwick.run("record", "--", "sh", "-c", "od -c; echo complaint >&2", input=text)

    assert result.stdout == hotwick.finish(hotwick.spawn("od", "-c", stdin=PIPE), input=text).stdout
    assert "complaint" in result.stderr.splitlines()


def test_summary_names_a_daemon_that_the_command_left_running(hotwick):
    result = hotwick.run("record", "--", "sh", "-c", "sleep 60 >&- 2>&- & echo $!")
    daemon = int(result.stdout)
    os.kill(daemon, signal.SIGKILL)

    assert f"use -p {daemon}\n" in result.stderr
    assert "use -p" not in hotwick.run("record", "--", "sh", "-c", "true & wait").stderr


def test_command_keeps_its_arguments(hotwick):
    arguments = ["", "two words", "-o", "--help", "--", "$HOME", "*"]
    result = hotwick.run("record", "--", "printf", "[%s]", *arguments)

    assert result.stdout == "".join(f"[{argument}]" for argument in arguments)


def test_command_keeps_its_environment(assert_unchanged):
    assert_unchanged("env", env={"PATH": os.environ["PATH"], "EMPTY": "", "ODD": "a=b\nc"})


def test_command_keeps_its_folder_umask_and_priority(assert_unchanged):
    script = "pwd; umask; nice; grep Cpus_allowed /proc/self/status"

    assert_unchanged("sh", "-c", script, umask=0o027)


def test_command_keeps_default_signal_state(assert_unchanged):
    assert_unchanged(*SIGNAL_STATE)


def test_command_keeps_ignored_and_blocked_signals(assert_unchanged):
    def change_signals():
        for number in (signal.SIGINT, signal.SIGHUP, signal.SIGPIPE, signal.SIGCHLD):
            signal.signal(number, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1, signal.SIGTERM])

    assert_unchanged(*SIGNAL_STATE, preexec_fn=change_signals)


def test_command_keeps_its_limits(assert_unchanged):
    def lower_limits():
        for limit, soft in ((resource.RLIMIT_NOFILE, 200), (resource.RLIMIT_MEMLOCK, 64 * 1024)):
            resource.setrlimit(limit, (soft, resource.getrlimit(limit)[1]))

    assert_unchanged("cat", "/proc/self/limits", preexec_fn=lower_limits)


def test_command_gets_its_own_descriptors_and_no_others(assert_unchanged):
    with open(os.devnull) as extra:
        assert_unchanged(*DESCRIPTORS, pass_fds=[extra.fileno()])


def test_closed_standard_input_stays_closed(assert_unchanged):
    assert_unchanged(*DESCRIPTORS, preexec_fn=lambda: os.close(0))


def test_closed_standard_error_does_not_spoil_recording(hotwick, build):
    recording = hotwick.record(build("chain.c"), preexec_fn=lambda: os.close(2))

    assert recording.info["finished"]
    assert_chain(recording.stacks, CHAIN)


@pytest.mark.parametrize("script, status", [
    ("exit 0", 0),
    ("exit 42", 42),
    ("exit 127", 127),
    ("kill -TERM $$", 128 + signal.SIGTERM),
    ("kill -KILL $$", 128 + signal.SIGKILL),
])
def test_exit_status_is_the_commands_and_recording_is_kept(hotwick, script, status):
    assert hotwick.record("sh", "-c", script, status=status).info["finished"]


def test_exit_status_survives_ignored_sigchld(hotwick):
    hotwick.run("record", "--", "sh", "-c", "exit 42", status=42,
                preexec_fn=lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN))


@pytest.mark.parametrize("number, send", [
    (signal.SIGINT, os.kill),
    (signal.SIGTERM, os.kill),
    (signal.SIGINT, os.killpg),
], ids=["SIGINT", "SIGTERM", "Ctrl-C"])
def test_signal_reaches_command_and_finishes_recording(hotwick, build, number, send):
    recorder = hotwick.start("record", "--", *SPIN_AND_SAY_PID, build("chain.c"),
                             preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))
    wait_for_cpu_time(int(recorder.stdout.readline()), 100)
    send(recorder.pid, number)
    hotwick.finish(recorder, status=128 + number)

    recording = hotwick.read("hotwick.hwk")
    assert recording.info["finished"]
    assert_chain(recording.stacks, CHAIN)


def test_killed_recorder_leaves_readable_part_and_running_command(hotwick, build, folder):
    earlier = folder / "hotwick.hwk"
    earlier.write_text("earlier")
    recorder = hotwick.start("record", "--", *SPIN_AND_SAY_PID, build("chain.c"))
    command = int(recorder.stdout.readline())
    (part,) = wait_until(lambda: list(folder.glob("hotwick.hwk.*.part")), "the file is begun")
    wait_until(lambda: "leaf" in hotwick.run("report", part, status=None).stdout, "it is flushed")
    # Not send_signal, which may reap the recorder, and so spare the command when the test ends.
    os.kill(recorder.pid, signal.SIGKILL)
    os.waitid(os.P_PID, recorder.pid, os.WEXITED | os.WNOWAIT)

    wait_for_cpu_time(command, 20)
    assert earlier.read_text() == "earlier"
    assert not hotwick.read(part).info["finished"]


def test_summary_gives_complete_share_and_next_command(hotwick, build):
    result = hotwick.run("record", "-o", "mine.hwk", "--", build("chain.c"))

    assert result.stdout == ""
    assert re.search(r"\d%.*complete|complete.*\d%", result.stderr)
    assert "hotwick report mine.hwk" in result.stderr


def test_pipe_gets_neither_progress_nor_colour(hotwick):
    recorder = hotwick.start("record", "--", "sleep", "1.2", env=terminal_environment(),
                             encoding=None, errors=None)
    stderr = hotwick.finish(recorder).stderr

    assert b"hotwick report" in stderr
    assert b"\r" not in stderr and b"\x1b" not in stderr


def test_terminal_shows_progress_and_no_color_holds(hotwick):
    shown = run_on_terminal(hotwick, "record", "--", "sleep", "1.2",
                            env=terminal_environment(NO_COLOR="1"))

    overwritten = re.findall(r"([^\r\n]*)\r", shown)
    assert any("sample" in line and "lost" in line for line in overwritten), repr(shown)
    assert not COLOUR.search(shown)
    assert "hotwick report" in shown


@pytest.mark.parametrize("arguments, expected", [
    (["--help"], "record"),
    (["record", "--help"], "--engine"),
    (["--version"], r"hotwick \d+\.\d+"),
], ids=["help", "record-help", "version"])
def test_help_and_version_go_to_standard_output(hotwick, arguments, expected):
    result = hotwick.run(*arguments)

    assert re.search(expected, result.stdout)
    assert result.stderr == ""


def test_descriptions_of_options_line_up(hotwick):
    options = re.findall(r"^ +-.*?\S  +(?=\S)", hotwick.run("record", "--help").stdout, re.M)

    assert any("…" in option for option in options)
    assert len({len(option) for option in options}) == 1, options
