"""Fixtures for the tests of `hotwick agent`."""

import ctypes
import json
import os
import re
import urllib.request
from pathlib import Path

import pytest

from support.mock_store import MockStore
from support.processes import ENDLESS_MS


def libcurl():
    """The link by which it is loaded."""
    ctypes.CDLL("libcurl.so.4")
    mapped = Path("/proc/self/maps").read_text().split()
    return Path(next(word for word in mapped if "/libcurl.so" in word)).with_name("libcurl.so.4")


@pytest.fixture
def own_environment(monkeypatch):
    """No test may reach the developer's own collector or proxy."""
    for name in list(os.environ):
        if name.startswith("OTEL_") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


@pytest.fixture
def store(own_environment):
    """`store(...)` starts a MockStore; with `up=False` it only reserves its port."""
    stores = []

    def start(*script, up=True, **options):
        stores.append(MockStore(*script, **options))
        if up:
            stores[-1].come_up()
        return stores[-1]

    yield start
    for started in stores:
        started.close()


class Agent:
    """Profiles a spinning program of its own, and keeps what it pushes in a recording."""

    def __init__(self, hotwick, program):
        self.hotwick, self.program = hotwick, program
        self.process = self.metrics_url = None

    def _line(self, options):
        return ["agent", "-F", 499, "--interval", "100ms", "-o", "kept.hwk", *options]

    def run(self, *options, spin_ms=40, **run):
        """Launches the program, and returns what the agent logged."""
        return self.hotwick.run(*self._line(options), "--", self.program, spin_ms, **run).stderr

    def start(self, *options, metrics=":0"):
        """Attaches to the program, and returns when sampling has begun."""
        self.target = self.hotwick.spawn("nice", self.program, ENDLESS_MS)
        self.process = self.hotwick.start(
            *self._line(options), "--metrics", metrics, "-p", self.target.pid)
        # One byte at a time, since communicate() does not see what a buffer has taken.
        self.log = b""
        while not (found := re.search(rb"metrics are at (\S+)\n", self.log)):
            byte = os.read(self.process.stderr.fileno(), 1)
            assert byte, self.log
            self.log += byte
        self.metrics_url = found[1].decode()

    def finish(self, status=0, **options):
        return self.log.decode() + self.hotwick.finish(self.process, status, **options).stderr

    def stop(self):
        self.process.terminate()
        return self.finish()

    def scrape(self):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(self.metrics_url, timeout=30) as response:
            return response.read().decode()

    def metrics(self, store="otlp"):
        # Imported here, so that only the tests of metrics need the package.
        from prometheus_client.parser import text_string_to_metric_families

        return {sample.name.removeprefix("hotwick_agent_"): sample.value
                for family in text_string_to_metric_families(self.scrape())
                for sample in family.samples if sample.labels.get("store", store) == store}

    @property
    def recorded_samples(self):
        samples = json.loads(self.hotwick.run("info", "kept.hwk", "--json").stdout)["samples"]
        assert samples > 0
        return samples


@pytest.fixture
def agent(hotwick, build, own_environment):
    return Agent(hotwick, build("chain.c"))
