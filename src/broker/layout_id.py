#!/usr/bin/env python3
"""layout_id.py ROOT OUTPUT DEPFILE ARCHITECTURE SOURCE...: defines `broker_layout_id` in OUTPUT.

The id is a hash of the architecture, the sources, and each of the project's headers that they
include, without comments and spacing. Two builds of the same source for one architecture therefore
agree, whatever their compiler, system headers or folder.
"""

import hashlib
import os
import re
import sys
from pathlib import Path

LITERAL_OR_COMMENT = re.compile(r"""((["'])(?:\\.|[^\\\n])*?\2)|/\*.*?\*/|//[^\n]*""", re.DOTALL)
INCLUDE = re.compile(r'# ?include ?"([^"]+)"')


def code_of(path: Path) -> str:
    text = LITERAL_OR_COMMENT.sub(lambda match: match[1] or " ", path.read_text(encoding="utf-8"))
    return " ".join(text.split())


def read_with_includes(root: Path, path: Path, code: dict[Path, str]) -> None:
    if path in code:
        return
    code[path] = code_of(path)
    for name in INCLUDE.findall(code[path]):
        read_with_includes(root, root / name if (root / name).exists() else root / "src" / name,
                           code)


def depfile_word(path: Path) -> str:
    return re.sub(r"[ #]", r"\\\g<0>", os.path.relpath(path)).replace("$", "$$")


def main(root: Path, output: Path, depfile: Path, architecture: str, sources: list[str]) -> None:
    code: dict[Path, str] = {}
    for source in sources:
        read_with_includes(root, Path(source), code)
    digest = hashlib.sha256("\n".join([architecture, *code.values()]).encode()).hexdigest()
    output.write_text('#include "broker/protocol.h"\n\n'
                      f"const uint64_t broker_layout_id = 0x{digest[:16]};\n")
    depfile.write_text(f"{depfile_word(output)}: {' '.join(map(depfile_word, code))}\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), Path(sys.argv[3]), sys.argv[4], sys.argv[5:])
