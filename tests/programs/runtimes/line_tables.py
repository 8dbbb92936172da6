"""Prints as JSON the line table of each function of some modules, and the lines it stands for."""

import dis
import importlib.util
import json
import sys
import types

# Steps too large for one entry, forwards and backwards, and a line of many instructions.
FAR_APART = "def f(a):\n return a(" + "\n" * 5000 + "a," + "\n" * 200 + "a" + "+a" * 300 + ")"


def with_nested(code):
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from with_nested(constant)


def lines_of(code):
    if hasattr(code, "co_lines"):
        return [line or 0 for start, end, line in code.co_lines() for _ in range(start, end, 2)]
    starts = dict(dis.findlinestarts(code))
    lines = [code.co_firstlineno]
    for position in range(0, len(code.co_code), 2):
        lines.append(starts.get(position, lines[-1]))
    return lines[1:]


def table_of(code):
    return code.co_linetable if hasattr(code, "co_lines") else code.co_lnotab


def source_of(module):
    with open(importlib.util.find_spec(module).origin, "rb") as file:
        return file.read()


print(json.dumps([
    {"first_line": code.co_firstlineno, "table": table_of(code).hex(), "lines": lines_of(code)}
    for source in [FAR_APART, *map(source_of, sys.argv[1:])]
    for code in with_nested(compile(source, "source", "exec"))
]))
