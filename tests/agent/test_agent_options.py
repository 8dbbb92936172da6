"""How the agent reaches a store: headers, the environment, TLS, proxies, and keeping secrets."""

import base64
import subprocess
from pathlib import Path

import pytest

from support.host import require, wait_until
from support.stores.mock_store import HANG, reply

SECRET = "hunter2-s3cr3t"
URL = "http://127.0.0.1:1"  # for command lines that are refused before anything is sent
PREFIX = "OTEL_EXPORTER_OTLP_"


@pytest.fixture
def otel(monkeypatch, own_environment):
    def set_variables(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name if name.startswith("OTEL_") else PREFIX + name, str(value))
    return set_variables


def test_headers_go_to_the_stores_that_they_name(agent, store, folder, otel):
    otlp, pyroscope = store(), store()
    (folder / "both").write_bytes(b"\xef\xbb\xbf# tenant\r\n\r\n  X-Both :  a: b \r\notlp=X-O: 1")
    (folder / "one").write_text("X-File: 2\n", encoding="utf-16")
    otel(HEADERS="X-Env = a%20b%2Cc=, x-flag=loses")
    agent.run("--push", f"otlp={otlp.url}", "--push", f" Pyroscope={pyroscope.url}",
              "--header-file", "both", "--header-file", "pyroscope=one",
              "--header", "otlp=X-Flag: wins")

    def own(server):
        return sorted(f"{name}: {value}" for name, value in server.accepted[0].headers.items()
                      if name.lower().startswith("x-"))

    assert own(otlp) == ["X-Both: a: b", "X-Env: a b,c=", "X-Flag: wins", "X-O: 1"]
    assert own(pyroscope) == ["X-Both: a: b", "X-File: 2"]


@pytest.mark.parametrize("variable, tail, path", [
    ("ENDPOINT", "/base/", "/base/v1development/profiles"),
    ("ENDPOINT", "/base/v1development/profiles/", "/base/v1development/profiles"),
    ("ENDPOINT", "?key=1", "/v1development/profiles?key=1"),
    ("PROFILES_ENDPOINT", "/exact/", "/exact/"),
    ("PROFILES_ENDPOINT", "", "/"),
])
def test_endpoint_from_the_environment(agent, store, otel, variable, tail, path):
    otlp, other = store(), store()
    otel(**{"ENDPOINT": other.url, "PROFILES_ENDPOINT": "", variable: otlp.url + tail})
    agent.run()
    assert otlp.accepted[0].path == path
    assert not other.attempts


def test_settings_for_profiles_win_over_general_ones(agent, store, otel):
    otlp = store(HANG)
    otel(ENDPOINT=otlp.url, HEADERS="X-A=1", PROFILES_HEADERS="X-B=2", COMPRESSION="gzip",
         PROFILES_COMPRESSION="None", TIMEOUT=600_000, PROFILES_TIMEOUT=500, PROTOCOL="grpc",
         PROFILES_PROTOCOL="http/protobuf", OTEL_SERVICE_NAME="shop",
         OTEL_RESOURCE_ATTRIBUTES="service.name=loses, team=a%2Cb")
    agent.run()
    push = otlp.accepted[0]
    assert [push.headers[name] for name in ("X-A", "X-B", "Content-Encoding")] == [None, "2", None]
    assert (push.labels["service.name"], push.labels["team"]) == ("shop", "a,b")


def test_options_win_over_the_environment(agent, store, otel):
    otlp, other = store(), store()
    otel(PROFILES_ENDPOINT=other.url, PROTOCOL="grpc", COMPRESSION="gzip", TIMEOUT=1,
         OTEL_SERVICE_NAME="loses", OTEL_RESOURCE_ATTRIBUTES="env=loses,zone=b")
    agent.run("--push", f"otlp={otlp.url}", "--label", "service.name=shop", "--label", "env=prod",
              "--no-gzip", "--timeout", "30s")
    push = otlp.accepted[0]
    assert [push.labels[key] for key in ("service.name", "env", "zone")] == ["shop", "prod", "b"]
    assert push.headers["Content-Encoding"] is None
    assert not other.attempts


def test_senseless_variables_are_ignored_with_a_warning(agent, store, otel):
    otlp = store()
    otel(ENDPOINT=otlp.url, TIMEOUT="5s", COMPRESSION="lz4", OTEL_RESOURCE_ATTRIBUTES="a=1,b=%zz")
    assert agent.run().count(" is ignored: ") == 3
    assert "a" not in otlp.accepted[0].labels


@pytest.mark.parametrize("options, variables, cause", [
    ([], {}, "no store to push to"),
    (["--push", "otlp"], {}, "must start with http://"),
    (["--push", f"http://u:{SECRET}@127.0.0.1"], {}, "expected otlp=URL or pyroscope=URL"),
    (["--push", f"otlp=ftp://u:{SECRET}@127.0.0.1"], {}, "must start with http://"),
    (["--push", f"otlp=http://127.0.0.1:1/{SECRET}@127.0.0.1"], {}, "%2F"),
    (["--push", f"otlp=http://u:{SECRET}"], {}, "port must be a number"),
    (["--push", "otlp", f"http://u:{SECRET}@127.0.0.1"], {}, "belongs to no option"),
    ([f"--push=otlp={URL}", f"--push=otlp={URL}"], {}, "twice"),
    ([], {"ENDPOINT": f"u:{SECRET}@127.0.0.1"}, f"{PREFIX}ENDPOINT: the URL must start"),
    ([], {"ENDPOINT": URL, "PROTOCOL": "grpc"}, "hotwick sends http/protobuf"),
    ([], {"ENDPOINT": URL, "HEADERS": f"Bearer {SECRET}"}, "entry 1 is not KEY=VALUE"),
    ([], {"ENDPOINT": URL, "HEADERS": f"a={SECRET}%0D%0Ab:c"}, "line break"),
    *((options, {"ENDPOINT": URL}, cause) for options, cause in [
        (["--header", SECRET], "expected 'Name: value'"),
        (["--header", f"Bearer {SECRET}: x"], "name holds a space"),
        (["--header", f"A: {SECRET}\r\nB: c"], "line break"),
        (["--header", "Authorization:", "Bearer", SECRET], "put quotes around a header"),
        (["--header", f"pyroscope=A: {SECRET}"], "which no --push names"),
        (["--header", "Content-Length: 1"], "sets Content-Length itself"),
        ([f"--headerAuthorization: {SECRET}"], "unknown option"),
        (["--interval", f"--header=A: {SECRET}"], "expected a duration"),
        (["--header-file", f"A: {SECRET}"], "goes in --header"),
        (["--header-file", "token"], "token: line 2: expected 'Name: value'"),
        (["--header-file", "/dev/null"], "holds no header"),
        (["--header-file", "/dev/zero"], "/dev/zero"),
        (["--ca-file", "missing"], "cannot read the CA file missing"),
        (["--client-key", "token"], "give --client-cert"),
        (["--label", "novalue"], "expected KEY=VALUE"),
        (["--interval", "1ms"], "from 100ms to 1h"),
        (["--metrics", "::1:80"], "[IPv6]:PORT"),
    ]),
])
def test_wrong_usage_names_the_cause_and_no_secret(agent, otel, folder, options, variables, cause):
    (folder / "token").write_text(f"\n{SECRET}\n")
    otel(**variables)
    target = agent.hotwick.spawn("sleep", 60)
    log = agent.hotwick.run("agent", "-p", target.pid, *options, status=2).stderr
    assert cause in log
    assert SECRET not in log


def echo(push):
    return reply(503, f"no: {push.headers['Authorization']} {push.headers['X-Key']} {push.path} "
                      f"{SECRET.upper()} {SECRET[2:-2]} goodbye".encode())


@pytest.mark.parametrize("shown", [[], ["--show-replies"]])
def test_secrets_reach_only_the_store(agent, store, folder, shown):
    otlp = store(echo)
    agent.start(f"--push=otlp=http://me:{SECRET}%2F@{otlp.address}?token={SECRET}",
                "--header", f"X-Key: {SECRET}", *shown)
    wait_until(lambda: otlp.accepted, "the agent has tried again")
    seen = Path(f"/proc/{agent.process.pid}/cmdline").read_text() + agent.scrape() + agent.stop()
    seen += agent.hotwick.run("info", "kept.hwk").stdout + repr([p.body for p in otlp.accepted])

    basic = base64.b64encode(f"me:{SECRET}/".encode()).decode()
    assert otlp.accepted[0].headers["Authorization"] == f"Basic {basic}"
    assert otlp.accepted[0].headers["X-Key"] == SECRET
    assert "it answered 503" in seen
    assert ("goodbye" in seen) == bool(shown)
    assert SECRET[2:-2] not in seen.lower() and basic[:12] not in seen


def test_redirect_is_not_followed(agent, store):
    elsewhere = store()
    otlp = store(otherwise=reply(307, Location=elsewhere.url))
    log = agent.run("--push", f"otlp={otlp.url}", "--header", f"X-Key: {SECRET}")
    assert "redirects are not followed" in log
    assert not elsewhere.attempts


@pytest.fixture(scope="module")
def pem(tmp_path_factory):
    """Self-signed certificates, each in one file with its key."""
    folder = tmp_path_factory.mktemp("certificates")
    names = {"good": "IP:127.0.0.1", "client": "DNS:client", "misnamed": "DNS:other.invalid"}
    for name, subject in names.items():
        key, certificate = folder / f"{name}.key", folder / f"{name}.crt"
        subprocess.run([require("openssl"), "req", "-x509", "-newkey", "ec", "-pkeyopt",
                        "ec_paramgen_curve:P-256", "-nodes", "-subj", f"/CN={name}", "-addext",
                        f"subjectAltName={subject}", "-keyout", key, "-out", certificate],
                       check=True, capture_output=True)
        (folder / name).write_text(certificate.read_text() + key.read_text())
    return folder


@pytest.mark.parametrize("source", ["options", "environment", "gnutls"])
def test_tls_with_a_client_certificate(agent, store, pem, otel, source, folder, monkeypatch):
    if source == "gnutls":
        (folder / "libcurl.so.4").write_text("no library")
        monkeypatch.setenv("LD_LIBRARY_PATH", str(folder))
    otlp = store(certificate=pem / "good", client_ca=pem / "client.crt")
    ca, certificate, key = pem / "good.crt", pem / "client.crt", pem / "client.key"
    if source == "options":
        agent.run("--push", f"otlp={otlp.url}", "--ca-file", f"otlp={ca}",
                  "--client-cert", certificate, "--client-key", key)
    else:
        otel(ENDPOINT=otlp.url, CERTIFICATE=ca, CLIENT_CERTIFICATE=certificate, CLIENT_KEY=key)
        agent.run()
    assert otlp.samples == agent.recorded_samples


@pytest.mark.parametrize("served, trusted", [
    ("good", None), ("good", "client.crt"), ("misnamed", "misnamed.crt")])
def test_untrusted_server_gets_nothing(agent, store, pem, served, trusted):
    otlp = store(certificate=pem / served)
    agent.start("--push", f"otlp={otlp.url}", "--flush-timeout", "1ms",
                *(["--ca-file", pem / trusted] if trusted else []))
    wait_until(lambda: agent.metrics()["failed_attempts_total"], "an attempt has failed")
    assert "--ca-file names the authority to trust" in agent.stop()
    assert not otlp.attempts


def test_http_proxy_and_no_proxy(agent, store, monkeypatch):
    proxy, otlp = store(), store()
    monkeypatch.setenv("http_proxy", f"http://me:{SECRET}@{proxy.address}")
    agent.run("--push", f"otlp={otlp.url}")
    assert proxy.accepted[0].path == f"{otlp.url}/v1development/profiles"
    assert proxy.accepted[0].headers["Proxy-Authorization"].startswith("Basic ")
    assert not otlp.attempts

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    agent.run("--push", f"otlp={otlp.url}")
    assert otlp.samples == agent.recorded_samples


def test_https_proxy_sees_no_header(agent, store, pem, monkeypatch):
    proxy, otlp = store(), store(certificate=pem / "good")
    monkeypatch.setenv("HTTPS_PROXY", proxy.url)
    agent.run("--push", f"otlp={otlp.url}", "--ca-file", pem / "good.crt", "--header", "X-Key: k")
    assert proxy.attempts[0].path == otlp.address
    assert proxy.attempts[0].headers["X-Key"] is None
    assert otlp.samples == agent.recorded_samples


def test_malformed_proxy_keeps_its_password(agent, store, monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://me:{SECRET}@127.0.0.1:port")
    log = agent.run("--push", f"otlp={store().url}", "--flush-timeout", "300ms")
    assert "proxy" in log
    assert SECRET not in log


def test_missing_libcurl_is_named(agent, store, folder, monkeypatch):
    for name in ("libcurl.so.4", "libcurl-gnutls.so.4"):
        (folder / name).write_text("no library")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(folder))
    assert "apt install libcurl4" in agent.run("--push", f"otlp={store().url}", status=1)
    agent.hotwick.run("--version")


@pytest.mark.parametrize("kind, count, warns", [
    ("pyroscope", 20, False), ("pyroscope", 21, True), ("otlp", 21, False)])
def test_labels_past_a_stores_limit_get_a_warning(agent, store, kind, count, warns):
    labels = [f"--label=key{index}=v" for index in range(count)]
    log = agent.run("--push", f"{kind}={store().url}", "--label=host.name=mine", *labels)
    assert ("those from 'key20' on may be left out" in log) == warns


@pytest.mark.parametrize("value, warns", [("1,b=2", True), ("1,2", False)])
def test_labels_joined_by_a_comma_get_a_warning(agent, store, value, warns):
    otlp = store()
    log = agent.run("--push", f"otlp={otlp.url}", f"--label=a={value}")
    assert ("repeat --label" in log) == warns
    assert otlp.accepted[0].labels["a"] == value


@pytest.mark.parametrize("options, warns", [([], True), (["-d", "1h"], False)])
def test_endless_archive_gets_a_warning(agent, store, options, warns):
    agent.start("--push", f"otlp={store().url}", *options)
    assert ("memory grow" in agent.stop()) == warns
