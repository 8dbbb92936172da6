"""What a test needs from the machine that it runs on."""

import os
import pwd
import shutil
import subprocess
import time
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]

# Far more than any step needs, so that a loaded machine fails no test and a hang still ends.
TIMEOUT_S = 60
POLL_INTERVAL_S = 0.01


def unavailable(reason):
    """Skips the test. In CI, where nothing may be missing, fails it."""
    if os.environ.get("CI") == "true":
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


def require(program):
    """The path of an installed program."""
    path = shutil.which(program)
    if path is None:
        unavailable(f"{program} is not installed")
    return path


def output(program, *arguments, **popen):
    """What a program prints. It must succeed."""
    if "/" not in str(program):
        program = require(program)
    return subprocess.check_output([program, *arguments], text=True, timeout=TIMEOUT_S, **popen)


def require_root():
    if os.geteuid() != 0:
        unavailable("needs root")


def as_user(name):
    """The arguments that make subprocess.Popen start its program as this user, if there is one."""
    if name is None:
        return {}
    require_root()
    entry = pwd.getpwnam(name)
    return {"user": entry.pw_uid, "group": entry.pw_gid, "extra_groups": []}


def wait_until(condition, what):
    """Returns the first true value of `condition()`."""
    deadline = time.monotonic() + TIMEOUT_S
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting until {what}"
        time.sleep(POLL_INTERVAL_S)
    return value
