"""Runs hotwick, and the programs that it attaches to."""

import itertools
import json
import os
import signal
import subprocess

from support.host import TIMEOUT_S, as_user, require_unprivileged_perf
from support.recording import Recording
from support.stacks import Stacks

# A high rate gives a short run enough samples.
FREQUENCY_HZ = 4999
FAILURE, USAGE, NOT_RUNNABLE, NOT_FOUND = 1, 2, 126, 127
PERF_EVENT_COMMANDS = {"record", "heap", "top", "watch", "agent", "list"}


class Hotwick:
    """Every method takes `user="nobody"`, and passes other keywords on to subprocess.Popen."""

    def __init__(self, binary, folder):
        self.binary = binary
        self.folder = folder
        self._processes = []
        self._serial = itertools.count()

    def spawn(self, *command, user=None, **popen):
        """Starts any program, in a session of its own and with its streams captured as text."""
        words = list(map(str, command))
        if (user or os.geteuid() != 0) and self._opens_perf_events(words):
            require_unprivileged_perf()

        defaults = {
            "cwd": self.folder,
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "encoding": "utf-8",
            "errors": "surrogateescape",
            "start_new_session": True,
        }
        process = subprocess.Popen(words, **defaults | as_user(user) | popen)
        self._processes.append(process)
        return process

    def _opens_perf_events(self, words):
        """Whether this command line has hotwick open perf events itself, without a broker."""
        return (any(first == str(self.binary) and second in PERF_EVENT_COMMANDS
                    for first, second in itertools.pairwise(words))
                and not any(word.startswith("--broker") for word in words))

    def start(self, *arguments, **popen):
        """Starts hotwick and returns at once."""
        return self.spawn(self.binary, *arguments, **popen)

    def finish(self, process, status=0, input=None, timeout=TIMEOUT_S):
        """Waits for a process, and checks its exit status unless `status` is None."""
        stdout, stderr = process.communicate(input, timeout)
        assert status in (None, process.returncode), (
            # pytest-xdist cannot pass on the surrogates that stand for broken UTF-8.
            f"{process.args} exited with {process.returncode}, not {status}:\n{stderr}"
            .encode(errors="backslashreplace").decode()
        )
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def run(self, *arguments, status=0, input=None, timeout=TIMEOUT_S, **popen):
        """Runs hotwick to its end and returns a subprocess.CompletedProcess."""
        if input is not None:
            popen["stdin"] = subprocess.PIPE
        return self.finish(self.start(*arguments, **popen), status, input, timeout)

    def record(self, *command, engine=None, frequency=FREQUENCY_HZ, options=(), **run):
        """Records `command`, or else the target in `options`, and returns a Recording."""
        path = self.folder / f"recording-{next(self._serial)}.hwk"
        arguments = ["record", "-o", path, *options]
        if engine:
            arguments += ["--engine", engine]
        if frequency:
            arguments += ["-F", frequency]
        if command:
            arguments += ["--", *command]
        return self.read(path, self.run(*arguments, **run))

    def read(self, path, result=None):
        """The Recording in an existing file."""
        info = self.info(path)
        folded = self.run("report", path, "-f", "folded", "--metric", "samples").stdout
        return Recording(self.folder / path, info, Stacks.parse(folded), result)

    def read_all(self):
        """The Recordings in the folder, by their names without the suffix."""
        return {path.stem: self.read(path) for path in self.folder.glob("*.hwk")}

    def info(self, *path):
        """What `info --json` says of this file, or of the default one."""
        return json.loads(self.run("info", *path, "--json").stdout)

    def end_processes(self):
        for process in self._processes:
            # Until a process is reaped, its id cannot have passed to anybody else.
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)
            with process:
                pass
