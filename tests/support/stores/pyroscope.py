"""A stand-in for Pyroscope's /ingest, which holds requests to that server's default limits."""

import gzip
import io
import re
import threading
import time
from collections import Counter, defaultdict, namedtuple
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

from support.wire import fold

# The limit on size is 4 MiB, but the rate limit's burst is less, and nothing larger ever passes.
MAX_BYTES = 2 * 1024 * 1024
MAX_SAMPLES = 16000
MAX_DEPTH = 1000
MAX_STRING_BYTES = 65535
MAX_LABELS, MAX_KEY_BYTES, MAX_VALUE_BYTES = 30, 1024, 2048
MAX_AGE_S, MAX_LEAD_S = 3600, 600
SERVERS_LABELS = ("__name__", "__delta__", "pyroscope_spy")
KINDS = {"process_cpu": "cpu|^samples$", "memory": "alloc_|inuse_|^space$|^objects$",
         "mutex": "mutex_|^contentions$|^delay$", "block": "block_", "goroutines": "goroutine"}

# `stacks` has folded stacks for each profile type, by the id under which the server files it.
Ingested = namedtuple("Ingested", "labels time_ns stacks")


def _varint(stream):
    value = shift = 0
    while (byte := stream.read(1)[0]) & 128:
        value |= (byte & 127) << shift
        shift += 7
    return value | byte << shift


def _packed(data):
    stream = io.BytesIO(data)
    while stream.tell() < len(data):
        yield _varint(stream)


def _fields(data):
    stream, fields = io.BytesIO(data), defaultdict(list)
    while stream.tell() < len(data):
        tag, value = _varint(stream), _varint(stream)
        fields[tag >> 3].append(stream.read(value) if tag & 7 else value)
    return fields


def _labels(name):
    service, pairs = re.fullmatch(r"([\w./-]+)\{([^}]*)\}", name, re.ASCII).groups()
    labels = {"service_name": service}
    for pair in pairs.split(","):
        key, value = pair.split("=", 1)
        assert re.fullmatch(r"(?!__)[A-Za-z_]\w*", key, re.ASCII), f"label name {key}"
        assert len(key) <= MAX_KEY_BYTES and len(value.encode()) <= MAX_VALUE_BYTES, "long label"
        labels[key] = value.strip()
    assert labels["service_name"], "no service"
    assert len(labels.keys() | SERVERS_LABELS) <= MAX_LABELS, "too many labels"
    return labels


def _type_ids(profile, strings):
    *types, period = [[strings[_fields(entry)[field][0]] for field in (1, 2)]
                      for entry in profile[1] + profile[11]]
    names = [name for name, _ in types]
    assert not any("-" in name for name in names), "sample type contains -"
    kinds = [kind for name in names for kind, pattern in KINDS.items() if re.search(pattern, name)]
    kind = "wall" if "wall" in names else (kinds or names[-1:])[0]
    ids = [":".join([kind, *sample_type, *period]) for sample_type in types]
    assert all(type_id.count(":") == 4 for type_id in ids), "no query can name this type"
    return ids


def ingest(target, body):
    """Refuses what the server would, and also what it would silently cut."""
    address = urlsplit(target)
    query = parse_qs(address.query, errors="strict")
    assert address.path == "/ingest" and query["format"] == ["pprof"], "not pprof for /ingest"
    data = gzip.decompress(body)
    assert len(data) <= MAX_BYTES, "too large"

    profile = _fields(data)
    assert len(profile[2]) <= MAX_SAMPLES, "too many samples"
    assert -MAX_LEAD_S < time.time() - profile[9][0] / 1e9 < MAX_AGE_S, "outside the window"
    assert profile[6][0] == b"" and max(map(len, profile[6])) <= MAX_STRING_BYTES, "bad strings"
    strings = [string.decode() for string in profile[6]]
    functions = {entry[1][0]: strings[entry[2][0]] for entry in map(_fields, profile[5])}
    locations = {entry[1][0]: [functions[_fields(line)[1][0]] for line in entry[4]]
                 for entry in map(_fields, profile[4])}

    stacks = {type_id: Counter() for type_id in _type_ids(profile, strings)}
    for sample in map(_fields, profile[2]):
        ids = list(_packed(sample[1][0]))
        assert len(ids) <= MAX_DEPTH, "too deep"
        stack = fold(*reversed([name for location in ids for name in locations[location]]))
        for counts, value in zip(stacks.values(), _packed(sample[2][0]), strict=True):
            counts[stack] += value
    return Ingested(_labels(query["name"][0]), profile[9][0], stacks)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        try:
            assert "Content-Encoding" not in self.headers, "/ingest does not decode bodies"
            self.server.ingested.append(ingest(self.path, body))
            self.send_response(200)
        except Exception as error:
            self.server.refusals.append(error)
            self.send_response(422)
        self.end_headers()

    def log_message(self, *_):
        pass


class Pyroscope(HTTPServer):
    """Listens on loopback inside a `with` block, at whose end a refusal fails the test."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.ingested, self.refusals = [], []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
        assert not self.refusals

    def stacks(self, type_id):
        total = Counter()
        for profile in self.ingested:
            total.update(profile.stacks.get(type_id, {}))
        return total
