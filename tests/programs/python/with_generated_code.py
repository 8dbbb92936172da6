"""Python calls Python through libffi, and through generated code that keeps no frame pointer."""

import ctypes
import mmap
import sys
import time

CODE = {
    # push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret
    "framed": "55 4889e5 ffd7 5d c3",
    # sub $40, %rsp; call *%rdi; add $40, %rsp; ret
    "frameless": "4883ec28 ffd7 4883c428 c3",
    # push %rbp; xor %ebp, %ebp; call *%rdi; pop %rbp; ret
    "clobbering": "55 31ed ffd7 5d c3",
}
CALLBACK = ctypes.CFUNCTYPE(None)


def crunch():
    total = 0
    for i in range(20000):
        total += i * i


def inner():
    end = time.process_time() + 0.2
    while time.process_time() < end:
        crunch()


def outer(way):
    if way == "plain":
        return inner()
    if way == "libffi":
        return CALLBACK(inner)()
    memory = mmap.mmap(-1, mmap.PAGESIZE, mmap.MAP_PRIVATE,
                       mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
    memory.write(bytes.fromhex(CODE[way]))
    address = ctypes.addressof(ctypes.c_char.from_buffer(memory))
    return ctypes.CFUNCTYPE(None, CALLBACK)(address)(CALLBACK(inner))


outer(sys.argv[1])
