"""The addresses of a function's parts, from its symbols and from the loop-ranges program."""

import re

from support.host import output

LOOP = "_PyEval_EvalFrameDefault"


def symbol_ranges(file, name):
    """The (start, end) of a function and of each of its parts, by symbol name."""
    pattern = rf"^(\w+) (\w+) [tT] ({name}(?:\.(?:cold|warm)(?:\.\d+)?)?)$"
    rows = re.findall(pattern, output("nm", "--print-size", file), re.MULTILINE)
    return {part: (int(start, 16), int(start, 16) + int(size, 16)) for start, size, part in rows}


def parse_ranges(text):
    pairs = (pair.split("-") for pair in text.split())
    return [(int(start, 16), int(end, 16)) for start, end in pairs]
