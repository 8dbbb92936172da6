"""Heap profiles on the oldest kernel tested, which has no multi links. One boot makes them all."""


import pytest

import guest
from support.heap import FORKED, PARENT, SITES, Figures, Heap, heap_program

TIMEOUT_S = 300
AFTERWARDS = {"afterwards": Figures(4 * 1234, 8, 4 * 1234, 8)}
EXPECTED = {"dynamic": SITES, "forked": FORKED, "spawned": SITES | PARENT, "thrown": AFTERWARDS}


@pytest.fixture(scope="module")
def results(hotwick_binary, build, tmp_path_factory):
    family = heap_program(build, "heap_family.c")
    dynamic = heap_program(build, "heap_sites.c")
    static = heap_program(build, "heap_sites.c", linkage="static")
    operators = heap_program(build, "heap_operators.cpp", "jemalloc")
    commands = {"dynamic": dynamic, "forked": f"{family} fork",
                "spawned": f"{family} posix_spawn {static}", "thrown": f"{operators} fail"}
    script = "".join(f"hotwick heap -o /out/{name}.hwk -- {command} 2>/out/{name}.stderr\n"
                     f"echo $? >/out/{name}.status\n" for name, command in commands.items())
    script += (f"ulimit -n 60\nhotwick record -e 'uprobe:libc:pthread_*' --allow-missing "
               f"-o /out/starved.hwk -- {dynamic} 2>/out/starved.stderr\n"
               "echo $? >/out/starved.status\n")

    folder = tmp_path_factory.mktemp("guest-heap")
    files = [hotwick_binary, family, dynamic, static, operators]
    result = guest.run(script, files, TIMEOUT_S)
    assert "WARNING:" not in result.console
    result.save_files(folder)
    return folder


@pytest.mark.parametrize("name", EXPECTED)
def test_totals_are_exact_with_one_event_a_probe(hotwick, results, name):
    status = (results / f"{name}.status").read_text()
    assert status == "0\n", (results / f"{name}.stderr").read_text()
    Heap(hotwick, results / f"{name}.hwk").assert_exact(EXPECTED[name])


def test_probes_past_the_descriptors_are_named_and_counted(hotwick, results):
    assert (results / "starved.status").read_text() == "0\n"
    assert "raise the limit on open files" in (results / "starved.stderr").read_text()
    info = hotwick.info(results / "starved.hwk")
    assert info["lost"]
    failed = [probe["reason"] for probe in info["probes"] if probe["status"] == "failed"]
    assert failed and all("Too many open files" in reason for reason in failed)
