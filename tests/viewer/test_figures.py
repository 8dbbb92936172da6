"""A page's table of functions has the figures of `report` and `diff`."""

import json
import random

import pytest

from support import hwk
from support.page.model import PageModel

LIBC, PYTHON = "/lib/libc.so.6", "/usr/bin/python3.11"


def frames_of(profile):
    """Frames that own time and frames that pass it on, and names that occur in two ways."""
    profile.runtime(PYTHON, [])
    return [
        *(profile.frame(name) for name in ("main", "parse", "xmalloc", "operator new(int)")),
        profile.frame("load", "parse"), profile.frame("parse", path="/lib/libother.so"),
        *(profile.frame(name, path=LIBC) for name in ("malloc", "read")),
        *(profile.frame(name, path=PYTHON)
          for name in ("_PyEval_EvalFrameDefault", "PyMem_Malloc", "list_sort")),
        profile.frame(path=PYTHON, address=0x999), profile.frame("schedule", kind=hwk.KERNEL),
        profile.frame("[waiting for CPU]", kind=hwk.UNKNOWN),
        profile.frame("work", kind=hwk.RUNTIME, file="a.py"),
        profile.frame("_load", kind=hwk.RUNTIME, file="<frozen importlib._bootstrap>")]


def tangle(event, seed=1):
    chance = random.Random(seed)
    profile = hwk.Heap() if event == "heap" else hwk.Profile(event)
    frames = frames_of(profile)
    for _ in range(400):
        stack = chance.choices(frames, k=chance.randrange(7))
        count = chance.randint(1, 99)
        settings = {"stop": chance.choice(["", "", "too_deep"]), "thread": chance.choice("ab")}
        if event == "heap":
            profile.site(*stack, allocated=(count, count * 16), live=(1, count), peak=count * 2,
                         **settings)
        else:
            profile.sample(*stack, count=count, **settings)
    return profile


def reported(hotwick, *arguments):
    functions = json.loads(hotwick.run("report", *arguments, "-f", "json").stdout)["functions"]
    return sorted((row["name"], row["module"], row["self"], row["total"]) for row in functions)


def shown(model, **state):
    return sorted((model.names[row["label"]], model.recording["labels"][row["label"]]["module"],
                   row["self"], row["total"]) for row in model.ask("functions", **state))


@pytest.mark.parametrize("event", ["cpu", "offcpu", "wall", "heap"])
def test_every_measure_equals_the_report(hotwick, folder, browser, event):
    tangle(event).save(folder / "hotwick.hwk")
    hotwick.run("report", "-o", "out.html")
    model = PageModel(browser, folder / "out.html")

    assert len(model.recording["measures"]) == (5 if event == "heap" else 2)
    for index, measure in enumerate(model.recording["measures"]):
        metric = ["--metric", measure["metric"]]
        assert shown(model, measure=index) == reported(hotwick, *metric)
        assert shown(model, measure=index, allFrames=True) == reported(
            hotwick, *metric, "--all-frames")


def test_a_wait_belongs_to_the_caller_of_the_c_library(hotwick, folder, browser):
    profile = hwk.Profile("offcpu")
    profile.sample("main", "fetch", profile.frame("read", path=LIBC),
                   profile.frame("schedule", kind=hwk.KERNEL), count=5)
    profile.save(folder / "hotwick.hwk")
    hotwick.run("report", "-o", "out.html")
    model = PageModel(browser, folder / "out.html")

    assert model.functions() == {
        "main": (0, 5), "fetch": (5, 5), "read": (0, 5), "schedule_[k]": (0, 5)}
    assert model.functions(hideNative=True) == {"schedule_[k]": (5, 5)}
    assert model.stacks() == {"app;main;fetch;read;schedule_[k]": 5}


def test_folded_text_adds_up_with_a_recording(hotwick, folder, browser):
    hwk.example().save(folder / "a.hwk")
    (folder / "b.folded").write_text("app;main;parse 7\n")
    hotwick.run("report", "a.hwk", "b.folded", "-o", "out.html")
    rows = shown(PageModel(browser, folder / "out.html"))

    assert ("parse", "", 67, 67) in rows
    assert rows == reported(hotwick, "a.hwk", "b.folded")


@pytest.mark.parametrize("event", ["cpu", "offcpu", "heap"])
def test_diff_equals_the_command(hotwick, folder, browser, event):
    tangle(event, 1).save(folder / "a.hwk")
    tangle(event, 2).save(folder / "b.hwk")
    hotwick.run("diff", "a.hwk", "b.hwk", "-o", "out.html")
    model = PageModel(browser, folder / "out.html")

    functions = json.loads(hotwick.run("diff", "a.hwk", "b.hwk", "-f", "json").stdout)["functions"]
    assert sorted((model.names[row["label"]], row["selfBefore"], row["self"], row["totalBefore"],
                   row["total"]) for row in model.ask("functions")) == sorted(
        (row["name"], *(row[share][side] for share in ("self", "total")
                        for side in ("before", "after"))) for row in functions)
    assert model.neighbours("parse_[i]") == model.neighbours("parse")
