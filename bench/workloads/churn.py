"""churn.py long|short: runs functions that no process has run before, without end or once."""

import os
import sys
import time

CPU_SECONDS = 0.002
PAUSE_S = 0.1
SHORT_FUNCTIONS = 8


def run_new_function(name: str) -> None:
    source = f"def {name}(end):\n    while clock() < end:\n        sum(range(2000))\n{name}(end)"
    exec(compile(source, f"{name}.py", "exec"),
         {"clock": time.thread_time, "end": time.thread_time() + CPU_SECONDS})


def main(lifetime: str) -> None:
    serial = 0
    while lifetime == "long" or serial < SHORT_FUNCTIONS:
        serial += 1
        run_new_function(f"python_{lifetime}_{os.getpid()}_{serial}")
        if lifetime == "long":
            time.sleep(PAUSE_S)


main(sys.argv[1])
