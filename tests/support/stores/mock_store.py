"""An HTTP server on loopback that takes pushes, and misbehaves as a test tells it to."""

import gzip
import socket
import ssl
import threading
import time
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def fields(message, number):
    """The values of one field of a protobuf message."""
    def varint():
        nonlocal at
        value = shift = 0
        while True:
            byte = message[at]
            at += 1
            value |= (byte & 0x7F) << shift
            shift += 7
            if byte < 0x80:
                return value

    at, values = 0, []
    while at < len(message):
        found, kind = divmod(varint(), 8)
        if kind == 0:
            value = varint()
        else:
            size = varint() if kind == 2 else {1: 8, 5: 4}[kind]
            value = message[at:at + size]
            at += size
        if found == number:
            values.append(value)
    return values


def walk(message, *numbers):
    found = [message]
    for number in numbers:
        found = [value for parent in found for value in fields(parent, number)]
    return found


def packed_sum(numbers):
    total = shift = 0
    for byte in numbers:
        total += (byte & 0x7F) << shift
        shift = shift + 7 if byte & 0x80 else 0
    return total


@dataclass
class Push:
    """One request. The properties read it as OTLP."""

    path: str
    headers: Message
    body: bytes  # without its Content-Encoding
    time: float

    @property
    def samples(self):
        samples = walk(self.body, 1, 2, 2, 2)
        return sum(sum(map(packed_sum, fields(sample, 4))) or len(b"".join(fields(sample, 5))) // 8
                   for sample in samples)

    @property
    def start_ns(self):
        return int.from_bytes(walk(self.body, 1, 2, 2, 3)[0], "little")

    @property
    def labels(self):
        """Those of its first resource that are text."""
        return {fields(pair, 1)[0].decode(): b"".join(walk(pair, 2, 1)).decode()
                for pair in walk(fields(self.body, 1)[0], 1, 1)}


def reply(status, body=b"", **headers):
    lines = "".join(f"{name.replace('_', '-')}: {value}\r\n" for name, value in headers.items())
    return f"HTTP/1.1 {status} X\r\nContent-Length: {len(body)}\r\n{lines}\r\n".encode() + body


ACCEPT = None
HANG = object()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        store = self.server
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.headers["Content-Encoding"] == "gzip":
            body = gzip.decompress(body)
        push = Push(self.path, self.headers, body, time.time())
        store.attempts.append(push)

        action = store.script.pop(0) if store.script else store.otherwise
        if action is ACCEPT:
            store.accepted.append(push)
            self.wfile.write(reply(200))
            return
        self.close_connection = True
        if action is HANG:
            store.closing.wait()
        else:
            self.wfile.write(action(push) if callable(action) else action)

    def do_CONNECT(self):
        self.server.attempts.append(Push(self.path, self.headers, b"", time.time()))
        host, port = self.path.split(":")
        assert host == "127.0.0.1"
        with socket.create_connection((host, int(port))) as other:
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            threading.Thread(target=_relay, args=(other, self.connection), daemon=True).start()
            _relay(self.connection, other)
        self.close_connection = True

    def log_message(self, *_):
        pass


def _relay(source, sink):
    try:
        while data := source.recv(65536):
            sink.sendall(data)
    except OSError:
        pass


class MockStore(ThreadingHTTPServer):
    """Answers by `script`, then always with `otherwise`. It serves as a proxy too.

    An action is ACCEPT, HANG, the bytes to send before closing, or a function from the Push to
    them. Until `come_up()`, connections are refused.
    """

    def __init__(self, *script, otherwise=ACCEPT, certificate=None, client_ca=None):
        super().__init__(("127.0.0.1", 0), _Handler, bind_and_activate=False)
        self.script, self.otherwise = list(script), otherwise
        self.attempts, self.accepted = [], []
        self.closing = threading.Event()
        self.is_up = False
        self.socket.bind(self.server_address)
        self.address = f"127.0.0.1:{self.socket.getsockname()[1]}"
        self.url = f"{'https' if certificate else 'http'}://{self.address}"

        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            if client_ca:
                context.verify_mode = ssl.CERT_REQUIRED
                context.load_verify_locations(client_ca)
            self.socket = context.wrap_socket(self.socket, server_side=True)

    def come_up(self):
        self.server_activate()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        self.is_up = True

    def close(self):
        self.closing.set()
        if self.is_up:
            self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A client that goes away is part of the tests."""

    @property
    def samples(self):
        return sum(push.samples for push in self.accepted)
