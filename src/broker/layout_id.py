#!/usr/bin/env python3
"""layout_id.py ROOT OUTPUT DEPFILE CLANG...: writes the C file that defines `broker_layout_id`.

CLANG... is a command that compiles the BPF programs and the protocol's header. The id is a hash of
each file under ROOT that it reads, without comments and spacing. Two builds of the same source
therefore agree, whatever their compiler, system headers or folder.
"""

import hashlib
import re
import shlex
import subprocess
import sys
from pathlib import Path

STRING_OR_COMMENT = re.compile(r'("(?:\\.|[^"\\\n])*")|/\*.*?\*/|//[^\n]*', re.DOTALL)


def files_read(root: Path, clang: list[str]) -> list[Path]:
    rules = subprocess.check_output([*clang, "-MM"], text=True).replace("\\\n", " ")
    paths = {Path(word).resolve() for word in shlex.split(rules) if not word.endswith(":")}
    return sorted(path for path in paths if path.is_relative_to(root))


def code_of(path: Path) -> str:
    text = STRING_OR_COMMENT.sub(lambda match: match[1] or " ", path.read_text(encoding="utf-8"))
    return " ".join(text.split())


def main(root: Path, output: Path, depfile: Path, clang: list[str]) -> None:
    files = files_read(root.resolve(), clang)
    digest = hashlib.sha256("\n".join(map(code_of, files)).encode()).hexdigest()
    output.write_text('#include "broker/protocol.h"\n\n'
                      f"const uint64_t broker_layout_id = 0x{digest[:16]};\n")
    names = [str(path).replace(" ", "\\ ") for path in (output, *files)]
    depfile.write_text(f"{names[0]}: {' '.join(names[1:])}\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), Path(sys.argv[3]), sys.argv[4:])
