"""Inputs that are simple enough to write out."""

import struct


def broker():
    has_programs = 4

    def request(kind, layout, *fields, flags=has_programs):
        return struct.pack("<BII" + layout, flags, 1, kind, *fields)

    return {
        "load": request(1, "IIQ", 0x1ff, 1, 1 << 20, flags=0),
        "records": request(2, "Iii", 0x39, 7, 0),
        "sampler": request(3, "IiiIQQ", 0x41, 7, -1, 1, 0, 999),
        "uprobes": request(4, "iI4Q", 0, 1, 1, 64, 0, 5, flags=has_programs | 1),
        "kprobe": request(5, "QQ9s", 4, 5, b"vfs_read"),
        "tracepoint": request(6, "QQ19s", 0, 5, b"sched:sched_switch"),
        "list": request(7, ""),
        "name": request(8, "Q", 0xffffffffffffff00),
        "sleepers": request(9, "Iii", 2, 7, 8),
        "withdraw": request(10, "i", 7),
    }


def jitdump():
    def record(kind, time, body):
        return struct.pack("<IIQ", kind, 16 + len(body), time) + body

    def load(address, size, name, time):
        return record(0, time, struct.pack("<II4Q", 7, 7, address, address, size, 1) + name + b"\0")

    lines = struct.pack("<QQQII5sQII2s", 0x1000, 2, 0x1040, 3, 0, b"a.js", 0x1050, 4, 0, b"\xff")
    records = [record(2, 5, lines), load(0x1000, 0x40, b"JS:*hot a.js:3", 5),
               record(1, 9, struct.pack("<II5Q", 7, 7, 0x2000, 0x1000, 0x2000, 0x40, 1)),
               load(0x1010, 0x100000, b"stub", 0), record(3, 12, b"")]
    header = struct.pack("<6IQQ", 0x4a695444, 1, 40, 62, 0xdeadbeef, 7, 1, 0)
    return {"records": header + b"".join(records)}


def perf_map():
    return {"lines": b"\xef\xbb\xbf1000 40 LazyCompile:*hot a.js:3\r\n"
                     b"0x1020\t0x1000 void A.b(int)\n"
                     b"\nno numbers\n1000 40 py::run:/a.py\nffffffffffffff00 200 wraps\n2000 1 cut"}


def kallsyms():
    return {
        "modules": b"0000000000000000 A fixed_percpu_data\nffffffff81000000 T _stext\n"
                   b"ffffffff81000000 T start\nffffffff81000010 t __pfx_work\n"
                   b"ffffffff81000020 t work.cold\nffffffff81000080 W weak\r\n"
                   b"ffffffff81010000 T _etext\nffffffff82000000 D data\n"
                   b"ffffffffc1000000 t probe\t[driver]\nffffffffc0fffff0 t bpf_prog_0a_f\t[bpf]\n",
        "hidden": b"0000000000000000 T start\n0000000000000000 t work\n",
    }


def python():
    """A first line, then a line table or characters."""
    contents = {
        "steps": bytes([0, 1, 6, 1, 255, 0, 8, 0xfe, 4, 0x80, 2, 3]),
        "locations": bytes.fromhex("8000 d90409 e84301 f702000509 ff e10102"),
        "latin-1": "größe".encode("latin-1"),
        "two-bytes": "関数\udcff".encode("utf-16-le", "surrogatepass"),
        "four-bytes": "f\U0001f40d".encode("utf-32-le"),
    }
    return {name: struct.pack("<I", 10) + data for name, data in contents.items()}
