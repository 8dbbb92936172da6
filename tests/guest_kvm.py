"""Whether KVM can run the guest on this machine."""

import fcntl
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

DEVICE = Path("/dev/kvm")
BOOT_ID = Path("/proc/sys/kernel/random/boot_id")
# KVM needs a second or two. If it needs this long, emulation is faster.
TRIAL_BOOT_S = 10


def is_usable(trial_boot: Sequence[str], verdict_file: Path, device: Path = DEVICE,
              timeout_s: float = TRIAL_BOOT_S) -> bool:
    """`trial_boot` starts the kernel under KVM, without a root file system.

    Some virtual machines offer a /dev/kvm under which an ordinary kernel hangs, so only a boot
    tells. `verdict_file` keeps the answer until this machine restarts.
    """
    if not os.access(device, os.R_OK | os.W_OK):
        return False

    boot = BOOT_ID.read_text().strip()
    with open(verdict_file, "a+") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        file.seek(0)
        verdict = file.read()
        if not verdict.startswith(boot):
            verdict = f"{boot} {'works' if _boots(trial_boot, timeout_s) else 'fails'}"
            file.truncate(0)
            file.write(verdict)
            if verdict.endswith("fails"):
                print(f"guest: the kernel does not boot under {device}, so it is emulated; "
                      f"delete {verdict_file} to try again", file=sys.stderr)
    return verdict.endswith("works")


def _boots(command: Sequence[str], timeout_s: float) -> bool:
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True,
                              timeout=timeout_s)
    except subprocess.TimeoutExpired:
        return False
    return b"Unable to mount root fs" in done.stdout
