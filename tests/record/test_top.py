"""hotwick top, as tmux draws it, on a bare pseudo-terminal, and without a terminal."""

import fcntl
import os
import pty
import re
import select
import signal
import termios
import unicodedata

import pytest

from support.faults import take_memory_away
from support.host import TIMEOUT_S, require, wait_until
from support.runner import FREQUENCY_HZ

QUICK = ["--interval", "100ms", "--window", "1s"]
WIDE = "計算" * 8
ENTER_SCREEN, LEAVE_SCREEN = "\033[?1049h", "\033[?7h\033[?25h\033[?1049l"
ROW = re.compile(r"^(>?) *<?([\d.]+)% +<?([\d.]+)% +([\d,.]+)(?: \S+)?  \S+ +(.*?) *$", re.M)


def rows(text):
    """Each function's self share, total share and amount, in the order shown."""
    return {name: (float(own), float(total), float(amount.replace(",", "")))
            for _, own, total, amount, name in ROW.findall(text)}


def selected(text):
    return next((row[4] for row in ROW.findall(text) if row[0]), None)


def cells(line):
    return sum(1 + (unicodedata.east_asian_width(character) == "W") for character in line)


class Tmux:
    """A shell on a tmux server of the test's own."""

    def __init__(self, hotwick):
        self.hotwick = hotwick
        self.call("new-session", "-d", "-x", 100, "-y", 30, "bash --norc")

    def call(self, *arguments):
        socket = self.hotwick.folder / "tmux"
        process = self.hotwick.spawn(require("tmux"), "-u", "-f", os.devnull, "-S", socket,
                                     *arguments, env=os.environ | {"LC_ALL": "C.UTF-8"})
        return self.hotwick.finish(process).stdout

    def top(self, arguments):
        self.press(f"{self.hotwick.binary} top {' '.join(QUICK)} {arguments}", "Enter")

    def press(self, *keys):
        self.call("send-keys", *keys)

    def until(self, condition):
        """Returns the first screen that meets the condition, or matches the pattern."""
        def look():
            self.last = self.call("capture-pane", "-p")
            met = condition(self.last) if callable(condition) else re.search(
                condition, self.last, re.M)
            return met and self.last
        try:
            return wait_until(look, f"the screen shows {condition}")
        finally:
            print(self.last)


class Terminal:
    """hotwick as the only process on a pseudo-terminal."""

    def __init__(self, hotwick, *arguments, **environment):
        controller, terminal = pty.openpty()
        self.controller = open(controller, "r+b", buffering=0)
        self.terminal = open(terminal, "r+b", buffering=0)
        self.settings = termios.tcgetattr(terminal)
        self.sent = b""
        self.process = hotwick.start(
            "top", *QUICK, *arguments, stdin=terminal, stdout=terminal, stderr=terminal,
            env=os.environ | {"TERM": "xterm", "NO_COLOR": ""} | environment,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))

    def read(self, timeout_s=0):
        while select.select([self.controller], [], [], timeout_s)[0]:
            self.sent += self.controller.read(1 << 16)
        return self.sent.decode(errors="replace").replace("\r\n", "\n")

    def until(self, text):
        wait_until(lambda: text in self.read(), f"the terminal is sent {text!r}")

    def finish(self, status):
        wait_until(lambda: self.read() is None or self.process.poll() is not None, "it ends")
        assert self.process.returncode == status, self.read()
        assert termios.tcgetattr(self.terminal) == self.settings
        return self.read(0.05)


@pytest.fixture
def tmux(hotwick):
    server = Tmux(hotwick)
    yield server
    server.call("kill-server")


@pytest.fixture
def phases(hotwick, build):
    return hotwick.spawn(build("top_phases.c"))


@pytest.mark.statistical
def test_callers_split_a_function_and_lead_to_the_thread(tmux, phases):
    tmux.top(f"--since-start -p {phases.pid}")
    screen = tmux.until(r"^1,\d+ cpu samples in .* since the start, [\d.]+% complete, 0 lost$")
    assert re.match(rf"pid {phases.pid}  CPU \d+%\n", screen)
    assert selected(screen) == "shared"

    tmux.press("Enter")
    callers = rows(tmux.until("^Callers of shared$"))
    assert list(callers) == ["heavy", "light"]
    assert callers["heavy"][1] == pytest.approx(75, abs=6)
    assert callers["light"][1] == pytest.approx(25, abs=6)

    tmux.press("Down", "Enter")
    assert list(rows(tmux.until("^Callers of shared ← light$"))) == ["main"]
    tmux.press(*["Enter"] * 10)
    tmux.until(r"^>.* \[thread\] +top_phases")
    tmux.press(*["Left"] * 10)
    tmux.until(lambda screen: "Callers" not in screen and selected(screen) == "shared")


def test_selection_stays_while_the_window_slides(tmux, phases):
    tmux.top(f"-p {phases.pid}")
    tmux.until(lambda screen: selected(screen) == "shared")
    tmux.press("Up", "?")
    tmux.until("Any key goes back")
    tmux.press("q")
    phases.send_signal(signal.SIGUSR1)
    screen = tmux.until(lambda screen: rows(screen).get("shared") == (0, 0, 0))
    assert selected(screen) == "shared"
    assert "heavy" not in rows(screen)

    tmux.press("w")
    assert rows(tmux.until("samples in .* since the start"))["shared"][2] > 0
    tmux.press("w", "Home")
    tmux.until(lambda screen: selected(screen) == WIDE)

    tmux.call("resize-window", "-x", 36, "-y", 8)
    screen = tmux.until(r"^>.*%  (計算)+計?…$")
    assert "? help" in screen.splitlines()[-1]
    assert max(map(cells, screen.splitlines())) <= 36
    tmux.call("resize-window", "-x", 1, "-y", 1)
    tmux.until(lambda screen: len(screen) <= 2)
    tmux.call("resize-window", "-x", 100, "-y", 30)
    tmux.press(*["Enter"] * 10)
    tmux.until(r"\[thread\] +a\\x1b\[2Jb$")


def test_filter_sort_and_pause(tmux, phases):
    tmux.top(f"-p {phases.pid}")
    tmux.until(lambda screen: {"heavy", "light"} <= set(rows(screen)))
    tmux.press("p", "/", "q計", "BSpace", "BSpace", "HEAV", "Enter")
    assert list(rows(tmux.until(r"^/HEAV  \? help"))) == ["heavy"]
    tmux.press("Escape")
    paused = tmux.until(r"^\? help.* p resume")
    assert "PAUSED" in paused

    phases.send_signal(signal.SIGUSR1)
    tmux.press("s")
    totals = [row[1] for row in rows(tmux.until("↓total")).values()]
    assert totals == sorted(totals, reverse=True)
    tmux.press("s")
    names = list(rows(tmux.until("↓function")))
    assert names == sorted(names, key=str.lower)
    tmux.press("s", "w", "w")
    tmux.until(lambda screen: screen == paused)
    tmux.press("p")
    tmux.until(lambda screen: selected(screen) == WIDE and "PAUSED" not in screen)


@pytest.mark.root
def test_event_switch_and_python_frames(tmux, folder):
    (folder / "nap.py").write_text(
        "import time\ndef nap(): time.sleep(0.05)\ndef work(): sum(range(10**6))\n"
        "while True: nap(); work()\n")
    tmux.top("-e cpu -e offcpu -- /usr/bin/python3 nap.py")
    shown = rows(tmux.until(r" work \(.*nap\.py\)$"))
    # The loop is native while it enters a frame, so it may be a leaf, but no caller.
    callers = {name for name, (own, total, *_) in shown.items() if total > own}
    assert any(name.startswith("work ") for name in callers)
    assert not [name for name in callers if "_PyEval" in name]
    tmux.press("e")
    tmux.until(r"offcpu samples(.|\n)*^>.* m?s  nap\.py +nap \(.*nap\.py\)$")


def test_ctrl_z_gives_the_shell_its_terminal(tmux, phases):
    tmux.top(f"-p {phases.pid}")
    tmux.until("shared")
    tmux.press("C-z")
    assert "q quit" not in tmux.until("Stopped")
    assert tmux.call("display", "-p", "#{alternate_on} #{cursor_flag} #{wrap_flag}") == "0 1 1\n"
    tmux.press("bg; sleep 0.3; jobs", "Enter")
    assert "q quit" not in tmux.until("Running")
    tmux.press("fg", "Enter")
    tmux.until("q quit")
    tmux.press("q")
    tmux.until(r"since the start(.|\n)* shared$(.|\n)*^bash")


@pytest.mark.root
def test_memory_that_runs_out_restores_the_terminal_and_waits_for_the_command(hotwick, folder):
    script = 'while [ ! -e stop ]; do /usr/bin/perl -e "1 for 1..1e5"; done; echo last'
    terminal = Terminal(hotwick, "--", "sh", "-c", script)
    terminal.until("q quit")
    take_memory_away(terminal.process.pid)
    terminal.until("waiting for")
    (folder / "stop").touch()
    assert "out of memory" in terminal.finish(1).split(LEAVE_SCREEN)[-1]


@pytest.mark.parametrize("way, status", [
    (b"q", 0), (b"\x03", 0), (b"\x1c", 0), (signal.SIGTERM, 0), (signal.SIGHUP, 0),
    (signal.SIGUSR1, -signal.SIGUSR1), (signal.SIGABRT, -signal.SIGABRT), (None, 0)])
def test_every_way_out_restores_the_terminal(hotwick, phases, way, status):
    terminal = Terminal(hotwick, "-p", phases.pid)
    terminal.until("shared")
    assert termios.tcgetattr(terminal.terminal) != terminal.settings
    if isinstance(way, bytes):
        terminal.controller.write(way)
    elif way:
        terminal.process.send_signal(way)
    else:
        phases.terminate()
    assert LEAVE_SCREEN in terminal.finish(status).rpartition(ENTER_SCREEN)[2]


def test_it_ends_when_the_terminal_closes(hotwick, phases):
    terminal = Terminal(hotwick, "-p", phases.pid)
    terminal.until("shared")
    terminal.controller.close()
    assert terminal.process.wait(TIMEOUT_S) == 0


def test_a_commands_output_waits_for_the_end(hotwick):
    script = "cat; printf 'one\\033[2J\\n'; until [ -e go ]; do sleep 0.1; done; echo 2 >&2; exit 7"
    terminal = Terminal(hotwick, "--", "sh", "-c", script)
    terminal.until("output: one\\x1b[2J")
    terminal.controller.write(b"q")
    terminal.until("waiting for sh to end")
    (hotwick.folder / "go").touch()
    during, after = terminal.finish(7).split(LEAVE_SCREEN)
    assert "\033[2J" not in during
    assert after.startswith("one\033[2J\n") and after.endswith("2\n")


def test_a_flood_of_output_keeps_its_end_and_says_so(hotwick):
    after = Terminal(hotwick, "--", "seq", 500000).finish(0).rpartition(LEAVE_SCREEN)[2]
    numbers = list(map(int, re.findall(r"^\d+$", after, re.M)))
    assert numbers == list(range(numbers[0], 500001)) and len(numbers) > 100000
    assert "of the command's output were not kept" in after


def test_a_child_that_outlives_the_command_can_still_write(hotwick):
    script = "trap '' HUP; (until [ -e go ]; do sleep 0.1; done; echo late && touch done) &"
    terminal = Terminal(hotwick, "--", "sh", "-c", script)
    terminal.finish(0)
    (hotwick.folder / "go").touch()
    wait_until((hotwick.folder / "done").exists, "the child has written")


def test_command_can_still_write_when_top_is_killed(hotwick):
    script = "trap '' HUP; touch on; until [ -e go ]; do sleep 0.1; done; echo late && touch done"
    terminal = Terminal(hotwick, "--", "sh", "-c", script)
    wait_until((hotwick.folder / "on").exists, "the command runs")
    os.kill(terminal.process.pid, signal.SIGKILL)
    os.waitid(os.P_PID, terminal.process.pid, os.WEXITED | os.WNOWAIT)
    (hotwick.folder / "go").touch()
    wait_until((hotwick.folder / "done").exists, "the command has written")


def test_a_warning_goes_to_the_header_and_is_printed_afterwards(hotwick):
    python = hotwick.spawn("/usr/bin/python3", "-c", "while True: pass")
    terminal = Terminal(hotwick, "--engine", "perf", "-p", python.pid)
    terminal.until("warning: ")
    terminal.controller.write(b"q")
    during, after = terminal.finish(0).split(LEAVE_SCREEN)
    assert "\033[3H\033[K\033[33mwarning: " in during and "\n" not in during
    assert after.startswith("hotwick: warning: ")


def test_no_color(hotwick, phases):
    terminal = Terminal(hotwick, "-d", "300ms", "-p", phases.pid, NO_COLOR="1")
    sent = terminal.finish(0)
    assert ENTER_SCREEN in sent
    assert set(re.findall(r"\033\[([\d;]*)m", sent)) <= {"0"}


def test_a_dumb_terminal_gets_plain_tables(hotwick, phases):
    sent = Terminal(hotwick, "-d", "500ms", "-p", phases.pid, TERM="dumb").finish(0)
    assert "\033" not in sent and "shared" in rows(sent)


def test_plain_tables_come_each_interval(hotwick, phases, engine):
    output = hotwick.run("top", "--engine", engine, "--interval", "500ms", "-d", "1.5s", "-n", 2,
                         "-p", phases.pid).stdout
    tables = [rows(table) for table in output.split("\n\n")[:-1]]
    assert 2 <= len(tables) <= 3
    assert all(len(table) == 2 and list(table)[0] == "shared" for table in tables)


@pytest.mark.statistical
def test_shares_and_cpu_use_are_true(hotwick, build):
    output = hotwick.run("top", "--since-start", "--interval", "100ms", "-F", FREQUENCY_HZ, "--",
                         build("shares.c")).stdout
    last = output.split("\n\n")[-2]
    for name, share in ("sixty", 60), ("thirty", 30), ("ten", 10):
        assert rows(last)[name][1] == pytest.approx(share, abs=4)
    percent, time, unit = re.search(r"CPU (\d+)%\n.* in ([\d.]+) (m?s)", last).groups()
    used_us = int(percent) / 100 * float(time) * {"s": 1e6, "ms": 1e3}[unit]
    assert used_us == pytest.approx(int(re.search(r"^\d+$", output, re.M)[0]), rel=0.2)


@pytest.mark.root
def test_probe_hits_are_exact(hotwick, build):
    program = build("broker_client.c")
    output = hotwick.run("top", "--since-start", "-e", f"uprobe:{program}:counted", "--",
                         program, "open", 77).stdout
    assert rows(output.split("\n\n")[-2])["counted"] == (100, 100, 77)


def test_without_a_terminal_a_command_keeps_its_streams(hotwick):
    result = hotwick.run("top", "--", "sh", "-c", "cat; echo oops >&2; exit 3", input="typed\n",
                         status=3)
    assert result.stdout.startswith("typed\n") and "oops\n" in result.stderr


def test_a_closed_pipe_ends_it_quietly(hotwick, phases):
    process = hotwick.start("top", *QUICK, "-p", phases.pid)
    process.stdout.readline()
    process.stdout.close()
    assert process.wait(TIMEOUT_S) == 0


def test_errors_reach_the_terminal(hotwick):
    assert "command not found" in Terminal(hotwick, "--", "no-such-program").finish(127)


@pytest.mark.parametrize("arguments, cause", [
    ([], "nothing to profile"),
    (["--interval", "1ms", "--", "true"], "at least 100ms"),
    (["--window", "1h", "--", "true"], "at most 120 intervals"),
    (["-o", "x.hwk", "--", "true"], "-o")])
def test_wrong_usage(hotwick, arguments, cause):
    assert cause in hotwick.run("top", *arguments, status=2).stderr
