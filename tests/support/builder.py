"""Compiles the programs in tests/programs, each variant once a session."""

import subprocess
from pathlib import Path

from support.host import REPOSITORY, TIMEOUT_S, require

SOURCES = REPOSITORY / "tests" / "programs"

# As distributions build: optimised, and with no frame pointers. A caller's flags override these.
DEFAULT_FLAGS = ("-O2", "-fomit-frame-pointer", "-pthread", "-D_GNU_SOURCE", "-Wall", "-Wextra")
NO_EH_FRAME = ("-fno-asynchronous-unwind-tables", "-fno-unwind-tables")
# For a program that spins in a guest, whose clock runs on while the host does other work.
FOR_GUEST = "-DSPIN_MAX_STEP_US=3000"
CXX_COMPILERS = {"gcc": "g++", "clang": "clang++",
                 "aarch64-linux-gnu-gcc": "aarch64-linux-gnu-g++"}
LINKERS = {"ld": ("ld.bfd", "bfd"), "lld": ("ld.lld", "lld"), "mold": ("ld.mold", "mold"),
           "gold": ("ld.gold", "gold")}


def source_path(name):
    """The file of that name in any folder of tests/programs. An absolute path stays as it is."""
    if Path(name).is_absolute():
        return Path(name)
    found = list(SOURCES.glob(f"**/{name}"))
    assert len(found) == 1, f"{SOURCES} must hold one {name}, and holds {found}"
    return found[0]


class Builder:
    def __init__(self, folder):
        self._folder = folder
        self._built = {}
        folder.mkdir()
        folder.chmod(0o755)

    def build(self, *sources, compiler="gcc", linker="ld", flags=(), name=None):
        """
        Returns the program's path. It is named after its first source, unless `name` is given.
        Other tests share the file, so change only a copy.
        """
        key = (sources, compiler, linker, tuple(flags), name)
        if key not in self._built:
            variant = self._folder / str(len(self._built))
            variant.mkdir(exist_ok=True)
            variant.chmod(0o755)
            output = variant / (name or Path(sources[0]).stem)
            _compile(sources, compiler, linker, flags, output)
            self._built[key] = output
        return self._built[key]


def _compile(sources, compiler, linker, flags, output):
    if any(str(source).endswith(".cpp") for source in sources):
        compiler = CXX_COMPILERS[compiler]
    linker_program, linker_option = LINKERS[linker]
    require(linker_program)

    command = [require(compiler), f"-fuse-ld={linker_option}", *DEFAULT_FLAGS, "-o", output]
    command += [f"-I{SOURCES}", *map(source_path, sources)]
    result = subprocess.run([*command, *flags], capture_output=True, text=True, timeout=TIMEOUT_S)
    assert result.returncode == 0, result.stderr
    output.chmod(0o755)
