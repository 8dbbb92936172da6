"""Go programs get names and stacks from their pclntab, however they were linked."""

import subprocess

import pytest

from support.builder import SOURCES
from support.chains import assert_all, assert_chain, sampled
from support.host import require
from support.toolchains import CGO, PURE_GO

INLINED = "main.inlined_[i]"
BUILDS = {
    "plain": (PURE_GO, []),
    "stripped": (PURE_GO, ["-ldflags=-s -w"]),
    "cgo": (CGO, []),
    "cgo-pie-stripped": (CGO, ["-buildmode=pie", "-ldflags=-s -w"]),
}


@pytest.fixture(scope="session")
def go_program(public_folder):
    def build(name):
        sources, flags = BUILDS[name]
        path = public_folder / f"go-{name}"
        if not path.exists():
            command = [require("go"), "build", *flags, "-o", path, *sources]
            subprocess.run(command, cwd=SOURCES, check=True)
        return path
    return build


@pytest.mark.parametrize("variant", BUILDS)
def test_goroutine_is_whole_with_its_inlined_calls(hotwick, go_program, engine, variant):
    stacks = hotwick.record(go_program(variant), "compute", 200, engine=engine).stacks

    chain = ("runtime.main", "main.main", "main.repeat", "main.compute", "main.leaf")
    assert_chain(stacks.ending_in(INLINED), (*chain, INLINED), "runtime.goexit")


@pytest.mark.statistical
@pytest.mark.root
@pytest.mark.parametrize("mode, chain", [
    ("clock", ("main.clock", "time.Now")),
    ("signals", ("main.signals", "runtime.sigtramp")),
    ("fault", ("main.repeat", "main.fault", "main.follow", "runtime.sigpanic", "main.leaf")),
    ("c", ("main.callC", "runtime.cgocall", "runtime.asmcgocall", "c_leaf")),
    ("callback", ("main.callBack", "c_calls_go", "runtime.cgocallback", "main.leaf")),
])
def test_stack_crosses_to_the_goroutine(hotwick, go_program, mode, chain):
    stacks = hotwick.record(go_program("cgo"), mode, 500, engine="bpf").stacks

    whole = sampled(stacks.through(chain[0]), chain[-1])
    assert whole.total > 0.5 * stacks.through(chain[-1]).total
    assert_all(
        whole,
        lambda stack: tuple(dict.fromkeys(f for f in stack.user if f in chain)) == chain,
        f"called as {chain}",
    )


@pytest.mark.parametrize("mode, leaf", [("c", "c_leaf"), ("callback", "main.leaf")])
def test_stack_is_whole_or_marked(hotwick, go_program, engine, mode, leaf):
    stacks = hotwick.record(go_program("cgo"), mode, 200, engine=engine).stacks

    assert_all(
        sampled(stacks, leaf),
        lambda stack: stack.truncated or stack.user[:2] == ("runtime.goexit", "runtime.main"),
        "whole or marked",
    )


@pytest.mark.statistical
@pytest.mark.root
@pytest.mark.parametrize("variant", ["cgo", "cgo-pie-stripped"])
@pytest.mark.parametrize("mode, switch", [("grow", "runtime.morestack"),
                                          ("collect", "runtime.systemstack")])
def test_system_stack_leads_back_to_its_goroutine(hotwick, go_program, variant, mode, switch):
    recording = hotwick.record(go_program(variant), mode, 700, engine="bpf")

    switched = recording.stacks.through(switch).where(lambda stack: not stack.truncated)
    assert switched.through("runtime.goexit").total >= 0.5 * switched.total > 0
    assert recording.complete_share >= 0.95
