"""Works in `early` for some milliseconds, in the kernel too, then waits for its input to end."""

import os
import sys
import time


def early(ms):
    end = time.thread_time() + ms / 1000
    while time.thread_time() < end:
        os.urandom(20000)
        bytes(20000)


print("started", flush=True)
early(int(sys.argv[1]))
print("waiting", flush=True)
sys.stdin.read()
print("ended", flush=True)
