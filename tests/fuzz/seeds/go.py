"""ELF files with a pclntab. A real Go program is far too large to fuzz with."""

import struct

from support.hwk import leb

MAGICS = {16: 0xfffffffa, 18: 0xfffffff0, 20: 0xfffffff1, 27: 0xfffffff1}
FUNCTIONS = ("main.main", "runtime.goexit", "runtime.asmcgocall", "runtime.systemstack",
             "runtime.morestack", "runtime.clone", "runtime.sigtramp", "runtime.asyncPreempt")
# A frame, a depth and a goroutine saved, a switch of stacks around a call, and a system call.
X86_64 = bytes.fromhex("554889e5 4883ec10 48897c2408 48891424 4889dc ffd0 e800000000 0f05 5dc3")
TEXT_AT, MODULE_WORDS, BASE = 128, 48, 0x400000


def runs(*pairs):
    """Each pair is a value and for how many bytes it holds."""
    out, last = b"", -1
    for value, size in pairs:
        change, last = value - last, value
        out += leb(change * 2 if change >= 0 else -change * 2 - 1) + leb(size)
    return out + b"\0"


class Pool(bytearray):
    def add(self, contents):
        self.extend(contents)
        return len(self) - len(contents)


def inline_tree(release, name):
    if release >= 20:
        return struct.pack("<4xiii", name, 2, 1) + struct.pack("<4xiii", name, 9, 1)
    return struct.pack("<h2xiiii", -1, 0, 5, name, 2) + struct.pack("<h2xiiii", 0, 0, 6, name, 9)


def table(release, names, tree_at):
    size, count = len(X86_64), len(FUNCTIONS)
    place, text_at = ("Q", BASE + TEXT_AT) if release == 16 else ("I", 0)
    values = Pool(b"\0")
    tables = [values.add(runs((0, 1), (8, 7), (24, size - 9), (0, 1))),
              values.add(runs((0, size))), values.add(runs((10, 8), (12, size - 8)))]
    inlined = values.add(runs((-1, 8), (0, 4), (1, size - 12)))

    records, index = Pool(bytes(struct.calcsize(place) * 2 * (count + 1))), []
    for number, function in enumerate(FUNCTIONS):
        start, name = text_at + number * size, names.add(function.encode() + b"\0")
        record = struct.pack(f"<{place}I8x3III", start, name, *tables, 3, 0)
        record += bytes(4 * (release >= 20)) + bytes([0, (0, 1, 2, 2, 2, 2, 1, 0)[number], 0, 4])
        record += struct.pack("<3I", 0, 0, inlined)
        record += bytes(-len(record) % struct.calcsize(place))
        index += [start, records.add(record + struct.pack(f"<4{place}", 0, 0, 0, tree_at))]
    struct.pack_into(f"<{2 * count + 1}{place}", records, 0, *index, text_at + count * size)

    words = [count, 1] + [0] * (release >= 18)
    body = Pool(bytes(8 * (1 + len(words) + 5)))
    words += map(body.add, (names, struct.pack("<I", 0), b"main.go\0", values, records))
    struct.pack_into(f"<IHBB{len(words)}Q", body, 0, MAGICS[release], 0, 1, 8, *words)
    return body, words[-5]


def program(release):
    image, names = Pool(bytes(TEXT_AT) + X86_64 * len(FUNCTIONS)), Pool(b"\0")
    tree_at = image.add(inline_tree(release, names.add(b"main.inlined\0")))
    body, names_at = table(release, names, tree_at + BASE * (release == 16))
    table_at = BASE + image.add(body + bytes(-len(image + body) % 8))

    text = BASE + TEXT_AT
    module = {0: table_at, 1: table_at + names_at, 20: text,
              21: text + len(X86_64) * len(FUNCTIONS), 22: text,
              {18: 38, 27: 43}.get(release, 40): BASE}
    image.add(struct.pack(f"<{MODULE_WORDS}Q", *(module.get(i, 0) for i in range(MODULE_WORDS))))
    struct.pack_into("<16sHHIQQQIHHH6x", image, 0, b"\x7fELF\2\1\1",
                     2, 62, 1, 0, 64, 0, 0, 64, 56, 1)
    struct.pack_into("<IIQQQQQQ", image, 64, 1, 7, 0, BASE, BASE, len(image), len(image), 8)
    return bytes(image)


def pclntab():
    return {f"go-1.{release}": program(release) for release in MAGICS}
