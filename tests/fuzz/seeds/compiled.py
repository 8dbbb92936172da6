"""Small ELF files, built from the sources beside this one."""

import lzma
import shlex
import subprocess
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
SMALL = ("-O2 -fPIC -shared -nostdlib -ffreestanding -Wl,--build-id,-z,noseparate-code,-z,norelro"
         ",-z,max-page-size=16,-z,common-page-size=16 -o seed")
LIBRARY = f"{SMALL} library.c -DVERSION=0x030b02f0"
INLINES = f"{SMALL} inlines.cpp -fno-exceptions -fno-asynchronous-unwind-tables -g"
INLINES += " -fdebug-prefix-map=$PWD=/seed"
GCC_INLINES = f"gcc {INLINES} -gno-record-gcc-switches"
ARM64 = "aarch64-linux-gnu-gcc"


def build(*commands):
    """The file `seed` that the commands leave, and `seed.dwp` as its companion."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run(f"cp {shlex.quote(str(HERE))}/*.[cS]* .", shell=True, cwd=folder, check=True)
        subprocess.run(" && ".join(commands), shell=True, cwd=folder, check=True)
        companions = [path.read_bytes() for path in folder.glob("seed.dwp")]
        return b"<companion>".join([(folder / "seed").read_bytes(), *companions])


def without_sections(image):
    table_at = int.from_bytes(image[40:48], "little")
    return image[:40] + bytes(8) + image[48:table_at]


def elf():
    symbols = lzma.compress(build(f"gcc {LIBRARY}", "objcopy --only-keep-debug seed"), preset=0,
                            check=lzma.CHECK_NONE)
    octal = "".join(f"\\{byte:o}" for byte in symbols)
    return {
        "bfd": build(f"gcc {LIBRARY} -fcf-protection -Wl,-z,ibtplt,--hash-style=sysv"),
        "lld": build(f"clang {SMALL} library.c -DVERSION=0x030d01f0 -fuse-ld=lld"),
        "i386": build(f"gcc -m32 {LIBRARY}"),
        "arm64": build(f"{ARM64} {LIBRARY} -mbranch-protection=standard"),
        "versions": build("echo 'V1 { global: *; };' >map", f"gcc {LIBRARY} -s -fno-plt "
                          "-Wl,--version-script=map,-soname=linux-vdso.so.1,--build-id=none"),
        "no-sections": without_sections(build(f"gcc {LIBRARY} -s")),
        "debuglink": build(f"gcc {LIBRARY} -Wl,--build-id=none",
                           "objcopy --only-keep-debug seed seed.dwp",
                           "objcopy --strip-all --add-gnu-debuglink=seed.dwp seed"),
        "debugdata": build(f"gcc {LIBRARY} -s", f"printf '{octal}' >data",
                           "objcopy --add-section .gnu_debugdata=data seed"),
        "zstd": build(GCC_INLINES, "objcopy --compress-debug-sections=zstd seed"),
        "zdebug": build(GCC_INLINES, "objcopy --compress-debug-sections=zlib-gnu seed"),
    }


def code():
    allocator = f"{LIBRARY} -DALLOCATOR_ONLY"
    return {
        "gcc": build(f"gcc {allocator} -s -fcf-protection"),
        "start": build(f"gcc {SMALL} start_x86_64.S -Wl,-e,returned"),
        "frames": build(f"gcc {allocator} -O0 -fno-asynchronous-unwind-tables"),
        "clang": build(f"clang {allocator} -s -fno-plt"),
        "arm64": build(f"{ARM64} {allocator} -s -mbranch-protection=standard"),
    }


def cfi():
    frames = f"{SMALL} frames.S -s -Wl,-Bsymbolic"
    return {
        "header": build(f"gcc {frames}"),
        "no-header": build(f"gcc {frames} -Wl,--no-eh-frame-hdr"),
        "no-sections": without_sections(build(f"gcc {LIBRARY} -s -DALLOCATOR_ONLY")),
        "debug-frame": build(f"gcc {SMALL} frames.S -DDEBUG_FRAME -Wl,-Bsymbolic"),
        "i386": build(f"gcc -m32 {frames}"),
        "arm64": build(f"{ARM64} {LIBRARY} -s -DALLOCATOR_ONLY -mbranch-protection=standard"),
    }


def dwarf():
    seeds = {f"gcc-{version}": build(f"{GCC_INLINES} -gdwarf-{version}") for version in (2, 4, 5)}
    return seeds | {
        "clang": build(f"clang {INLINES} -gdwarf-5 -ffunction-sections"),
        "64-bit": build(f"clang {INLINES} -gdwarf64 -gdwarf-aranges"),
        "zlib": build(f"{GCC_INLINES} -gz"),
        "dwo": build(f"{GCC_INLINES} -gsplit-dwarf", "mv *.dwo seed.dwp"),
        "dwp-4": build(f"{GCC_INLINES} -gsplit-dwarf -gdwarf-4", "dwp -o seed.dwp *.dwo"),
        "dwp-5": build(f"clang {INLINES} -gsplit-dwarf -gdwarf-5", "llvm-dwp -o seed.dwp *.dwo"),
        "dwz": build(GCC_INLINES, "cp seed twin", "dwz -m seed.dwp seed twin"),
    }
