#!/usr/bin/python3
"""Locks its own file and spawns itself. Closing any descriptor of a file drops a POSIX lock."""

import fcntl
import os
import sys

with open(__file__, "r+" if sys.argv[1:] else "r") as script:
    if sys.argv[1:]:
        try:
            fcntl.lockf(script, fcntl.LOCK_EX | fcntl.LOCK_NB)
            print("unlocked")
        except BlockingIOError:
            print("locked")
    else:
        fcntl.lockf(script, fcntl.LOCK_SH)
        os.waitpid(os.posix_spawn(__file__, [__file__, "child"], os.environ), 0)
