"""Reads the stacks out of an OTLP request. The numbers are the fields of profiles.proto."""

from collections import defaultdict
from collections.abc import Iterator

VARINT, FIXED64, BYTES = 0, 1, 2
TIMESTAMP_BYTES = 8


def varint(data: bytes, at: int) -> tuple[int, int]:
    """The number at `at`, and where it ends."""
    value = shift = 0
    while True:
        value |= (data[at] & 0x7f) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 0x80:
            return value, at


def packed(data: bytes) -> Iterator[int]:
    at = 0
    while at < len(data):
        value, at = varint(data, at)
        yield value


class Message:
    def __init__(self, data: bytes) -> None:
        self.numbers: dict[int, int] = defaultdict(int)
        self.blobs: dict[int, list[bytes]] = defaultdict(list)
        at = 0
        while at < len(data):
            tag, at = varint(data, at)
            field, kind = divmod(tag, 8)
            if kind == VARINT:
                self.numbers[field], at = varint(data, at)
                continue
            size, at = varint(data, at) if kind == BYTES else ({FIXED64: 8}[kind], at)
            self.blobs[field].append(data[at:at + size])
            at += size

    def children(self, field: int) -> list["Message"]:
        return [Message(blob) for blob in self.blobs[field]]


def stacks(body: bytes) -> Iterator[tuple[list[str], int]]:
    """Each stack's function names, innermost first, and its number of samples."""
    request = Message(body)
    [dictionary] = request.children(2)
    strings = [blob.decode() for blob in dictionary.blobs[5]]
    functions = [strings[function.numbers[1]] for function in dictionary.children(3)]
    locations = [[functions[line.numbers[1]] for line in location.children(3)]
                 for location in dictionary.children(2)]
    table = [[name for index in packed(b"".join(stack.blobs[1])) for name in locations[index]]
             for stack in dictionary.children(7)]

    for resource in request.children(1):
        for scope in resource.children(2):
            for profile in scope.children(2):
                for sample in profile.children(2):
                    yield table[sample.numbers[1]], len(sample.blobs[5][0]) // TIMESTAMP_BYTES
