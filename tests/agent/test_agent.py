"""The agent delivers every sample, whatever the store does."""

import email.utils
import os
import re
import signal
import socket
import time
from urllib.parse import urlsplit

import pytest

from support.host import wait_until
from support.processes import wait_for_cpu_time
from support.stores.mock_store import HANG, reply

OUTAGE_S = float(os.environ.get("HOTWICK_TEST_OUTAGE_S", 1))


def logged_count(log, fate):
    return int(re.findall(rf"([\d,]+) samples? {fate}", log)[-1].replace(",", ""))


def assert_nothing_lost(agent, otlp):
    starts = [push.start_ns for push in otlp.accepted]
    assert starts == sorted(set(starts))
    assert otlp.samples == agent.recorded_samples


def test_both_stores_get_what_the_recording_holds(agent, store, hotwick, engine):
    otlp, pyroscope = store(), store()
    log = agent.run("--push", f"otlp={otlp.url}", "--push", f"pyroscope={pyroscope.url}/base/",
                    "--engine", engine, spin_ms=350)

    assert len(otlp.accepted) >= 2
    assert_nothing_lost(agent, otlp)
    assert {push.path for push in otlp.accepted} == {"/v1development/profiles"}
    assert otlp.accepted[0].headers["Content-Encoding"] == "gzip"
    assert {urlsplit(push.path).path for push in pyroscope.accepted} == {"/base/ingest"}
    assert log.count(f"delivered {otlp.samples} samples") == 2
    assert "main;outer;middle;leaf" in hotwick.run("report", "kept.hwk", "-f", "folded").stdout


def test_default_rate_is_19_hz_and_the_duration_ends_it(agent, store, hotwick):
    otlp = store()
    target = hotwick.spawn(agent.program, 60_000)
    hotwick.run("agent", "--push", f"otlp={otlp.url}", "-p", target.pid, "-d", 1, "-o", "kept.hwk")
    assert re.search(r"frequency_hz +19\n", hotwick.run("info", "kept.hwk").stdout)
    assert len(otlp.accepted) == 1
    assert_nothing_lost(agent, otlp)


def test_output_may_be_a_report(agent, store, folder):
    otlp = store()
    agent.run("--push", f"otlp={otlp.url}", "-o", "kept.folded", spin_ms=150)
    assert "main;outer;middle;leaf" in (folder / "kept.folded").read_text()


def test_pushing_goes_on_when_the_output_is_full(agent, store):
    otlp = store()
    log = agent.run("--push", f"otlp={otlp.url}", "-o", "/dev/full", spin_ms=350, status=1)
    assert "No space left on device; pushing goes on" in log
    assert f"up to {otlp.samples} of its {otlp.samples} samples are lost" in log
    assert len(otlp.accepted) >= 2


@pytest.mark.parametrize("command, status", [(["sh", "-c", "exit 7"], 7), (["./missing"], 127)])
def test_status_is_the_commands(hotwick, store, command, status):
    hotwick.run("agent", "--push", f"otlp={store().url}", "--", *command, status=status)


@pytest.mark.parametrize("end", ["SIGINT", "SIGTERM", "twice at once", "target"])
def test_last_interval_is_sent(agent, store, end):
    otlp = store()
    agent.start("--push", f"otlp={otlp.url}", "--interval", "1h")
    wait_for_cpu_time(agent.target.pid, 50)
    assert not otlp.attempts
    if end == "target":
        agent.target.kill()
    elif end == "twice at once":
        agent.process.terminate()
        agent.process.send_signal(signal.SIGINT)
    else:
        agent.process.send_signal(signal.Signals[end])
    agent.finish()
    assert_nothing_lost(agent, otlp)


def test_outage_loses_nothing_and_holds_up_no_other_store(agent, store):
    otlp, pyroscope = store(up=False), store()
    agent.start("--push", f"otlp={otlp.url}", "--push", f"pyroscope={pyroscope.url}")
    time.sleep(OUTAGE_S)
    wait_until(lambda: len(pyroscope.accepted) >= 4, "the other store has its profiles")
    assert agent.metrics()["queued_requests"] >= 4

    otlp.come_up()
    wait_until(lambda: otlp.accepted, "the agent has tried again")
    log = agent.stop()
    assert_nothing_lost(agent, otlp)
    assert 1 <= log.count("will try again") <= 2 + OUTAGE_S // 60
    assert "it takes profiles again" in log


@pytest.mark.parametrize("fault", [
    *(pytest.param(reply(status), id=str(status)) for status in (429, 502, 503, 504)),
    pytest.param(HANG, id="hang"),
    pytest.param(b"", id="no reply"),
    pytest.param(b"HTTP/1.1 200 OK\r\nServer: x\r\n", id="cut in the head"),
    pytest.param(b"HTTP/1.1 100 Continue\r\n\r\n", id="only an interim reply"),
    pytest.param(reply(503, b"0123456789")[:-5], id="503 cut in the body"),
    pytest.param(b"\0\0\0\4\0 no HTTP", id="garbage"),
])
def test_passing_fault_loses_nothing(agent, store, fault):
    otlp = store(fault)
    agent.run("--push", f"otlp={otlp.url}", "--timeout", "500ms" if fault is HANG else "30s")
    assert otlp.attempts[0].body == otlp.attempts[1].body
    assert_nothing_lost(agent, otlp)


@pytest.mark.parametrize("answer, outcome", [
    pytest.param(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n0\r\nA: b\r\n\r\n", None,
                 id="trailer"),
    pytest.param(b"HTTP/1.1 103 Early Hints\r\n\r\n" + reply(200), None, id="interim reply"),
    pytest.param(reply(200, b"0123456789")[:-5], "its reply was cut off", id="200 cut"),
    pytest.param(reply(400, b"0123456789")[:-5], "samples refused", id="400 cut"),
    pytest.param(reply(200, b"<p>Log in", Content_Type="text/html"), "web page", id="web page"),
    pytest.param(reply(200, bytes(5 << 20)), "limit of 4 MiB", id="huge reply"),
    # Its message takes 128 KiB.
    pytest.param(reply(200, b"\x0a\x86\x80\x08\x08\x01\x12\x80\x80\x08" + b"x" * (1 << 17)),
                 "1 profile rejected", id="long partial success"),
])
def test_request_that_got_a_final_status_is_not_repeated(agent, store, answer, outcome):
    otlp = store(answer)
    log = agent.run("--push", f"otlp={otlp.url}")
    assert sum(push.samples for push in otlp.attempts) == agent.recorded_samples
    assert outcome in log if outcome else "warning: otlp" not in log


@pytest.mark.statistical
@pytest.mark.parametrize("form", ["seconds", "date"])
def test_retry_after_is_honoured(agent, store, form):
    def busy(push):
        date = email.utils.formatdate(push.time + 2, usegmt=True)
        return reply(503, Retry_After=1 if form == "seconds" else date)

    otlp = store(busy)
    agent.run("--push", f"otlp={otlp.url}")
    assert otlp.attempts[1].time - otlp.attempts[0].time >= 0.99
    assert_nothing_lost(agent, otlp)


def test_exit_does_not_wait_for_a_retry_that_would_come_too_late(agent, store):
    otlp = store(reply(429, Retry_After=3000))
    log = agent.run("--push", f"otlp={otlp.url}", "--flush-timeout", "10m")
    assert len(otlp.attempts) == 1
    assert logged_count(log, "still queued") == agent.recorded_samples


def test_request_that_always_gets_500_lets_later_ones_pass(agent, store):
    pyroscope = store(*[reply(500)] * 5)
    log = agent.run("--push", f"pyroscope={pyroscope.url}", "--flush-timeout", "1m", spin_ms=250)
    bodies = [push.body for push in pyroscope.attempts]
    assert bodies[:5] == [bodies[0]] * 5 and bodies[5] != bodies[0] and bodies[-1] == bodies[0]
    assert f"delivered {agent.recorded_samples} samples" in log


def test_refusal_is_final_counted_and_told_once(agent, store):
    otlp = store(otherwise=reply(400, b"bad\x1b[2J\nprofile" + b"x" * 500_000))
    agent.start("--push", f"otlp={otlp.url}")
    wait_until(lambda: len(otlp.attempts) >= 4, "several requests were refused")
    log = agent.stop()
    assert len({push.body for push in otlp.attempts}) == len(otlp.attempts)
    assert log.count('it answered 400: "bad [2J profile') == 1
    assert len(log) < 2000
    assert logged_count(log, "refused") == agent.recorded_samples


def test_partial_success_is_told(agent, store):
    otlp = store(otherwise=reply(200, b"\x0a\x0b\x08\x01\x12\x07too old"))
    log = agent.run("--push", f"otlp={otlp.url}")
    assert 'it rejected 1 of a request\'s profiles: "too old"' in log
    assert re.search(f"not delivered: {len(otlp.attempts)} profiles? rejected", log)


@pytest.mark.statistical
def test_full_queue_drops_the_oldest_and_counts_them(agent, store):
    otlp = store(up=False)
    agent.start("--push", f"otlp={otlp.url}", "--queue-size", "8k", "-U")
    wait_until(lambda: agent.metrics()["dropped_requests_total"] >= 3, "the queue has overflowed")
    assert agent.metrics()["queued_bytes"] <= agent.metrics()["queue_limit_bytes"] == 8192
    full_ns = time.time_ns()

    otlp.come_up()
    time.sleep(0.3)
    log = agent.stop()
    assert log.count("the queue is full") == 1
    assert otlp.accepted[-1].start_ns > full_ns
    assert otlp.samples + logged_count(log, "dropped") == agent.recorded_samples


def test_patience_at_exit_is_bounded(agent, store):
    otlp = store(otherwise=HANG)
    log = agent.run("--push", f"otlp={otlp.url}", "--timeout", "1h", "--flush-timeout", "200ms")
    assert logged_count(log, "still queued") == agent.recorded_samples


@pytest.mark.parametrize("is_stopped", [True, False], ids=["stopped", "target-ends"])
def test_loss_is_a_failure_unless_the_agent_was_told_to_stop(agent, store, is_stopped):
    agent.start("--push", f"otlp={store(up=False).url}", "--flush-timeout", "1ms")
    wait_until(lambda: agent.metrics()["failed_attempts_total"], "an attempt has failed")
    (agent.process if is_stopped else agent.target).terminate()
    log = agent.finish(0 if is_stopped else 1)
    assert logged_count(log, "still queued") == agent.recorded_samples


def test_second_signal_ends_the_wait(agent, store):
    otlp = store(otherwise=HANG)
    agent.start("--push", f"otlp={otlp.url}", "--timeout", "1h", "--flush-timeout", "1h")
    wait_until(lambda: agent.metrics()["queued_requests"] >= 3, "sampling has gone on")
    agent.process.terminate()
    while "still sending" not in agent.process.stderr.readline():
        assert agent.process.poll() is None
    assert logged_count(agent.stop(), "still queued") == agent.recorded_samples


def test_metrics_outlast_idle_and_rude_clients(agent, store):
    otlp = store()
    agent.start("--push", f"otlp={otlp.url}")
    url = urlsplit(agent.metrics_url)
    assert url.hostname == "127.0.0.1"

    clients = [socket.create_connection((url.hostname, url.port)) for _ in range(100)]
    clients[-1].sendall(b"GET /metr")
    clients[-2].sendall(b"\0\xff" * 8000)
    clients[-3].sendall(b"GET /other HTTP/1.1\r\n\r\n")
    assert clients[-3].recv(12) == b"HTTP/1.1 404"
    wait_until(lambda: agent.metrics()["delivered_samples_total"], "a delivery is counted")
    metrics = agent.metrics()
    for client in clients:
        client.close()

    agent.stop()
    delivered = otlp.accepted[:int(metrics["delivered_requests_total"])]
    assert metrics["delivered_samples_total"] == sum(push.samples for push in delivered)
    assert metrics["delivered_samples_total"] <= otlp.samples
    assert metrics["dropped_samples_total"] == 0


def test_metrics_port_in_use(agent, store):
    otlp = store()
    log = agent.run("--push", f"otlp={otlp.url}", "--metrics", otlp.address, status=1)
    assert f"--metrics {otlp.address}: cannot listen: Address already in use" in log
