"""Reads its own frames from memory, by the layout in argv[1], and prints them beside the truth."""

import ctypes
import json
import sys
import threading
import time
import types

layout = types.SimpleNamespace(**json.loads(sys.argv[1]))
FRAME_OBJECTS, ENTRY_FLAGS, ENTRY_SHIMS = range(3)


def number(address, size=8):
    return int.from_bytes(ctypes.string_at(address, size), "little", signed=True)


def text(address):
    state = number(address + layout.text_state, 4) >> layout.kind_shift
    width, is_ascii = state & 7, state & 16
    start = address + (layout.ascii_data if is_ascii else layout.compact_data)
    data = ctypes.string_at(start, number(address + layout.text_length) * width)
    return data.decode({1: "latin-1", 2: "utf-16-le", 4: "utf-32-le"}[width])


def innermost_frame():
    runtime = ctypes.addressof(ctypes.c_char.in_dll(ctypes.pythonapi, "_PyRuntime"))
    thread = number(number(runtime + layout.first_interpreter) + layout.first_thread)
    while number(thread + layout.thread_id) != threading.main_thread().ident:
        thread = number(thread + layout.next_thread)
    frame = number(thread + layout.thread_frame)
    return number(frame + layout.cframe_frame) if layout.has_cframe else frame


def position(frame, code):
    if layout.frame_style == FRAME_OBJECTS:
        return number(frame + layout.frame_position, 4) * layout.position_scale
    start = code + layout.code_instructions
    if layout.frame_tlbc_index:
        index = number(frame + layout.frame_tlbc_index, 4)
        start = number(number(code + layout.code_tlbc) + layout.tlbc_entries + 8 * index)
    return number(frame + layout.frame_position) - start


def describe(frame):
    code = number(frame + layout.frame_code) & ~7
    table = number(code + layout.code_lines)
    return {
        "type": ctypes.string_at(number(number(code + layout.object_type) + layout.type_name))
        .decode(),
        "name": text(number(code + layout.code_name)),
        "file": text(number(code + layout.code_file)),
        "first_line": number(code + layout.code_first_line, 4),
        "table": ctypes.string_at(table + layout.bytes_data, number(table + layout.bytes_size))
        .hex(),
        "position": position(frame, code),
    }


def report():
    found, frame = [], innermost_frame()
    while frame:
        owner = number(frame + layout.frame_entry, 1)
        if layout.frame_style != ENTRY_SHIMS or owner < layout.first_shim_owner:
            found.append(describe(frame))
        frame = number(frame + layout.frame_previous)

    truth, frame = [], sys._current_frames()[threading.main_thread().ident]
    while frame:
        code = frame.f_code
        truth.append([getattr(code, "co_qualname", code.co_name), code.co_filename, frame.f_lineno])
        frame = frame.f_back
    print(json.dumps({"found": found, "truth": truth}), flush=True)


class Größe:
    def __init__(self, action):
        action()
        self.done = True


def 生成(action):
    yield Größe(
        action,
    )
    yield None


def outer(action):
    for _ in 生成(action):
        pass


def is_main_thread_waiting():
    frame = sys._current_frames()[threading.main_thread().ident]
    return frame.f_code is Größe.__init__.__code__ and frame.f_lineno == WAITING_LINE


def report_from_thread():
    try:
        while not is_main_thread_waiting():
            time.sleep(0.001)
        report()
    finally:
        reported.release()


WAITING_LINE = Größe.__init__.__code__.co_firstlineno + 1
reported = threading.Lock()
reported.acquire()
# Calls are specialised once they are warm.
for _ in range(100):
    outer(int)
threading.Thread(target=report_from_thread).start()
list(map(outer, [reported.acquire]))
