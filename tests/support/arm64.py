"""Programs for arm64, and the guest that runs them. `./dev arm64 build` prepares both."""

import guest
from guest_image import ARM64_SYSROOT as SYSROOT
from support.host import require, unavailable

COMPILER = "aarch64-linux-gnu-gcc"  # for the `compiler` of the `build` fixture
HOTWICK = guest.ARM64.hotwick


def sysroot_file(path):
    """One of Debian's arm64 files. In the guest it has `path` again."""
    if not (SYSROOT / "packages").exists():
        unavailable("there is no arm64 sysroot; run ./dev arm64 build")
    return SYSROOT / path.lstrip("/")


def run_guest(script, files=(), timeout_s=300):
    """As guest.run(), with the arm64 hotwick on PATH."""
    require("qemu-system-aarch64")
    if not HOTWICK.exists():
        unavailable("there is no arm64 binary; run ./dev arm64 build")
    return guest.run(script, [HOTWICK, *files], timeout_s, guest.ARM64)
