"""usage: scenarios.py C_FRAMES_LIBRARY [SCENARIO...]. Each spins under its own thread name."""

import _thread
import ctypes
import gc
import os
import sys
import time
import zlib

from labels import burn, label

C = ctypes.PyDLL(sys.argv[1])
C.c_middle.argtypes = [ctypes.py_object]
C.c_middle.restype = ctypes.py_object

SECONDS = 0.1
DEPTH = 500
REUSE_ROUNDS = 24
DATA = os.urandom(1 << 18).hex().encode()


def compress(name):
    end = time.thread_time() + SECONDS
    label(name)
    while time.thread_time() < end:
        zlib.compress(DATA)
    label()


def called_from_c():
    compress("mixed")


def calls_c():
    C.c_middle(called_from_c)


def mixed():
    calls_c()


def thrower(number):
    raise ValueError(number)


def catcher():
    for number in range(500):
        try:
            thrower(number)
        except ValueError:
            pass


def exceptions():
    end = time.thread_time() + SECONDS
    label("exceptions")
    while time.thread_time() < end:
        catcher()
    label()


class Shape:
    def __init__(self):
        self.known_area = self.area

    @property
    def area(self):
        def nested():
            return self[0.001]

        return nested()

    def __getitem__(self, seconds):
        burn("methods", seconds)


def methods():
    # Often enough that the calls are specialised, which puts a shim frame under __init__.
    for _ in range(50):
        Shape()


def größe():
    計算()


def 計算():
    𠀀𠀁()


def 𠀀𠀁():
    exec(compile("burn('scripts')", "/ordner ü/計算𠀀.py", "exec"))


def scripts():
    größe()


def lines():
    for _ in range(2):
        burn("line-first", 0.01)

        burn("line-second", 0.01)
    # So far away that no line table holds the step in one entry.
    exec(compile("pass" + "\n" * 1000 + "burn('line-far', 0.02)", "far.py", "exec"))
    label("line-own")
    for _ in range(20):
        sum(range(100000))
    label()


def line_tables():
    """Up to 3.9, the first has an empty table. The second's is too large to be copied."""
    exec(compile("burn('table-empty', 0.03)", "empty.py", "exec"))
    exec(compile("x = 1\n" * 70000 + "burn('table-large', 0.03)", "large.py", "exec"))


def producer():
    yield
    burn("generator")
    yield


def delegator():
    yield from producer()


def first_consumer(items):
    next(items)


def second_consumer(items):
    next(items)


def generator():
    items = delegator()
    first_consumer(items)
    second_consumer(items)


def counter():
    for number in range(5000):
        yield number


def switching():
    end = time.thread_time() + SECONDS
    label("switching")
    while time.thread_time() < end:
        sum(counter())
        for _ in counter():
            pass
    label()


def inner_relay():
    yield from counter()


def drain():
    for _ in inner_relay():
        pass


def outer_relay():
    yield drain()


def relaying():
    end = time.thread_time() + SECONDS
    label("relaying")
    while time.thread_time() < end:
        for _ in outer_relay():
            pass
    label()


async def awaited():
    burn("coroutine")


async def awaiting():
    await awaited()


def coroutine():
    try:
        awaiting().send(None)
    except StopIteration:
        pass


def handler():
    try:
        yield
    except KeyError:
        burn("throw")
    yield


def near_delegator():
    yield from handler()


def far_delegator():
    yield from near_delegator()


def throw():
    """As asyncio cancels a task."""
    items = far_delegator()
    next(items)
    items.throw(KeyError())


def tracer(frame, event, _):
    if event == "line" and frame.f_code is counter.__code__:
        burn("traced")
        sys.settrace(None)
    return tracer


def traced():
    sys.settrace(tracer)
    next(inner_relay())


class Text(str):
    pass


def subclass():
    for name, file in ("subclass-ascii", "plain.py"), ("subclass-wide", "計算.py"):
        code = compile(f"burn({name!r})", file, "exec")
        exec(code.replace(co_filename=Text(file)))


def holds_gil(done):
    burn("holds-gil")
    done.release()


def releases_gil(done):
    compress("releases-gil")
    done.release()


def threads():
    locks = {function: _thread.allocate_lock() for function in (releases_gil, holds_gil)}
    for function, done in locks.items():
        done.acquire()
        _thread.start_new_thread(function, (done,))
    burn("main-thread")
    for done in locks.values():
        done.acquire()


def in_child():
    burn("child")
    os._exit(0)


def fork():
    pid = os.fork()
    if pid == 0:
        in_child()
    burn("parent")
    os.waitpid(pid, 0)


def descend(depth):
    if depth > 1:
        descend(depth - 1)
    else:
        burn("deep")


def deep():
    descend(DEPTH)


def reuse():
    """Prints each code object's address. Only its name or only its file differs from the last."""
    gc.freeze()
    for number in range(REUSE_ROUNDS):
        name, file = f"made_{(number + 1) // 2:02}", f"made_{number // 2:02}.py"
        scope = {"burn": burn}
        exec(compile(f"def {name}(label): burn(label, 0.004)", file, "exec"), scope)
        print(id(scope[name].__code__))
        scope[name](f"reuse-{number}")
        scope.clear()
        gc.collect()


def subinterpreter():
    source = """
import time
def name(text):
    with open('/proc/thread-self/comm', 'w') as file:
        file.write(text)
def in_subinterpreter():
    end = time.thread_time() + 0.1
    name('subinterpreter')
    while time.thread_time() < end:
        sum(range(2000))
    name('python')
in_subinterpreter()
"""
    assert C.c_subinterpreter(source.encode()) == 0


def unused_state():
    """As while a thread starts: a newer state has this thread's id."""
    def run():
        api = ctypes.pythonapi
        api.PyInterpreterState_Main.restype = ctypes.c_void_p
        api.PyThreadState_New(ctypes.c_void_p(api.PyInterpreterState_Main()))
        burn("unused-state")
        done.release()

    done = _thread.allocate_lock()
    done.acquire()
    _thread.start_new_thread(run, ())
    done.acquire()


def endless():
    print("spinning", flush=True)
    burn("endless", 60)


# The threads come after the fork, which is unsafe beside them.
ALL = ("mixed exceptions methods scripts lines generator switching relaying coroutine deep reuse "
       "throw traced subclass fork threads subinterpreter")

for scenario in sys.argv[2:] or ALL.split():
    globals()[scenario]()
