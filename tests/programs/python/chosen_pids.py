"""Runs a child with each pid in the arguments, all at once and in turns. Needs a pid namespace."""

import ctypes
import os
import signal
import sys
import time

SYS_CLONE3 = 435


def fork_as(pid):
    wanted = ctypes.c_int(pid)
    arguments = (ctypes.c_uint64 * 10)()
    arguments[4] = signal.SIGCHLD
    arguments[8:10] = ctypes.addressof(wanted), 1
    result = ctypes.PyDLL(None).syscall(SYS_CLONE3, arguments, ctypes.c_size_t(80))
    assert result in (0, pid)
    return result


def work():
    for _ in range(100):
        end = time.process_time() + 0.001
        while time.process_time() < end:
            pass
        time.sleep(0.004)


time.sleep(0.2)
for number in sys.argv[1:]:
    if not fork_as(int(number)):
        work()
        os._exit(0)
for _ in sys.argv[1:]:
    os.wait()
