"""Checks that no folder of sources or tests holds more modules than a reader can take in."""

import sys
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

MAX_MODULES = 32
DATA = (Path("tests/fuzz/corpus"), Path("tests/recordings"))
NO_MODULES = ("meson.build", "__init__.py")


def modules_by_folder(files: Iterable[Path]) -> dict[Path, set[str]]:
    """A .c file and the .h file of its name are one module."""
    modules = defaultdict(set)
    for path in files:
        if path.name not in NO_MODULES and not any(map(path.is_relative_to, DATA)):
            modules[path.parent].add(path.stem if path.suffix in (".c", ".h") else path.name)
    return modules


def main(names: list[str]) -> int:
    if not names:
        print("usage: check_folders.py FILE...")
        return 2

    crowded = {folder: len(modules)
               for folder, modules in modules_by_folder(map(Path, names)).items()
               if len(modules) > MAX_MODULES}
    for folder, count in sorted(crowded.items()):
        print(f"{folder} holds {count} modules, and {MAX_MODULES} is the most; split it by subject")
    return 1 if crowded else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
