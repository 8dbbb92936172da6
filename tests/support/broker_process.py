"""A broker of the test's own, and programs for its clients to attach to."""

import subprocess
from pathlib import Path

from support import broker as wire
from support.host import wait_until


class Broker:
    def __init__(self, hotwick, *options, prefix=(), is_ready=True, **popen):
        self.hotwick = hotwick
        self.path = hotwick.folder / "socket"
        self.log = hotwick.folder / "broker.log"
        self.connections = []
        with open(self.log, "w") as log:
            self.process = hotwick.spawn(*prefix, hotwick.binary, "broker", "--socket", self.path,
                                         *options, stderr=log, **popen)
        if is_ready:
            self.wait_for("listening on")

    def wait_for(self, text):
        wait_until(lambda: text in self.log.read_text(), f"the broker logs '{text}'")

    def connect(self):
        self.connections.append(wire.Connection(self.hotwick, self.path))
        return self.connections[-1]

    def assert_refused(self, text):
        """It is in the log, and another client is served all the same."""
        self.wait_for(text)
        assert self.run("record", "--", "echo", "served").stdout == "served\n"

    def assert_all_released(self):
        for connection in self.connections:
            connection.close()
        children = Path(f"/proc/{self.process.pid}/task/{self.process.pid}/children")
        wait_until(lambda: not children.read_text(), "all workers have ended")
        log = self.log.read_text()
        assert log.count(": connected") == log.count("all is released") > 0

    def run(self, command, *arguments, **run):
        return self.hotwick.run(command, "--broker", self.path, *arguments, user="nobody", **run)

    def total(self, *frames):
        """Of the last recording's stacks that hold all these frames."""
        folded = self.hotwick.run("report", "-f", "folded").stdout
        lines = [line.rsplit(" ", 1) for line in folded.splitlines()]
        return sum(int(value) for stack, value in lines if set(frames) <= set(stack.split(";")))


def start_waiting(hotwick, program, *arguments, user="nobody"):
    process = hotwick.spawn(program, *arguments, user=user, stdin=subprocess.PIPE)
    assert process.stdout.readline() == "ready\n"
    return process
