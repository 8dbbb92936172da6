"""Fixtures for the tests of `hotwick agent`."""

import ctypes
import os
import urllib.request
from pathlib import Path

import pytest

from support.faults import read_until
from support.processes import ENDLESS_MS
from support.stores.mock_store import MockStore

# Shell code that starts a store on the guest's port 4318. /out/body gets the last request's body.
GUEST_STORE = r"""
cat >/tmp/store <<'END'
#!/bin/sh
while read -r name value && [ "$name" != "$(printf '\r')" ]; do
    [ "$name" = Content-Length: ] && size=${value%?}
done
head -c $size >/out/body
printf 'HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n'
END
chmod +x /tmp/store
nc -ll -p 4318 -e /tmp/store &
"""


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
        self.log = read_until(self.process.stderr, "metrics are at ")
        self.metrics_url = read_until(self.process.stderr, "\n").strip()
        self.log += f"{self.metrics_url}\n"

    def finish(self, status=0, **options):
        return self.log + self.hotwick.finish(self.process, status, **options).stderr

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
        samples = self.hotwick.info("kept.hwk")["samples"]
        assert samples > 0
        return samples


@pytest.fixture
def agent(hotwick, build, own_environment):
    return Agent(hotwick, build("chain.c"))
