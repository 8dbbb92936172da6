"""Greenlets that start at different depths and take turns, so that they overwrite each other."""

import time

from greenlet import getcurrent, greenlet


def crunch():
    return sum([i * i for i in range(20000)])


def first_job():
    while True:
        crunch()
        MAIN.switch()


def second_job():
    while True:
        crunch()
        MAIN.switch()


def start(job, depth):
    if depth:
        return next(map(start, [job], [depth - 1]))
    started = greenlet(job)
    started.switch()
    return started


def main_job():
    jobs = [start(first_job, 8), start(second_job, 3)]
    end = time.process_time() + 0.3
    while time.process_time() < end:
        crunch()
        for job in jobs:
            job.switch()


MAIN = getcurrent()
main_job()
