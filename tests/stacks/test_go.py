"""Go programs get names and stacks from their pclntab, however they were linked."""

import struct
import subprocess

import pytest

from support.builder import SOURCES
from support.chains import assert_all, assert_chain, sampled
from support.elf import sections
from support.host import require, slow, slow_but, unavailable
from support.symbolizers import code_addresses, hotwick_names
from support.toolchains import CGO, PURE_GO

INLINED = "main.inlined_[i]"
BUILDS = {
    "plain": (PURE_GO, []),
    "stripped": (PURE_GO, ["-ldflags=-s -w"]),
    "cgo": (CGO, []),
    "cgo-pie-stripped": (CGO, ["-buildmode=pie", "-ldflags=-s -w"]),
}

# Words of runtime.moduledata. `gofunc` is the base of the inline trees.
TEXT, GOFUNC_1_20, GOFUNC_1_27 = 22, 40, 43
MAGIC_1_20 = 0xf1  # the first byte of the pclntab


@pytest.fixture(scope="session")
def go_program(public_folder):
    def build(name):
        sources, flags = BUILDS[name]
        path = public_folder / f"go-{name}"
        if not path.exists():
            command = [require("go"), "build", *flags, "-o", path, *sources]
            subprocess.run(command, cwd=SOURCES / "runtimes", check=True)
        return path
    return build


@pytest.mark.parametrize("variant", slow_but(["plain", "stripped", "cgo"], BUILDS))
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
@pytest.mark.parametrize("variant", ["cgo", slow("cgo-pie-stripped")])
@pytest.mark.parametrize("mode, switch", [("grow", "runtime.morestack"),
                                          ("collect", "runtime.systemstack")])
def test_system_stack_leads_back_to_its_goroutine(hotwick, go_program, variant, mode, switch):
    recording = hotwick.record(go_program(variant), mode, 700, engine="bpf")

    switched = recording.stacks.through(switch).where(lambda stack: not stack.truncated)
    assert switched.through("runtime.goexit").total >= 0.5 * switched.total > 0
    assert recording.complete_share >= 0.95


class Layout:
    """A copy of a program, to be given another release's moduledata. It is named but never run."""

    def __init__(self, program, folder):
        self.path = folder / "edited"
        self.image = bytearray(program.read_bytes())
        self.addresses = code_addresses(program, count=1000)
        self.true_names, warnings = hotwick_names(program, self.addresses)
        assert not warnings and sum(len(names) > 1 for names in self.true_names) > 100

        found = sections(bytes(self.image))
        self.table = found[".gopclntab"]
        home = found.get(".go.module") or found[".noptrdata"]
        self.module_at = self.image.index(struct.pack("<Q", self.table.address), home.offset)
        self.words = list(struct.unpack_from("<48Q", self.image, self.module_at))
        # In the older layout, the later word is the length of a short list.
        is_new = self.words[GOFUNC_1_27] > self.words[TEXT]
        self.gofunc = self.words[GOFUNC_1_27 if is_new else GOFUNC_1_20]

    def move_gofunc(self, word, filler):
        self.words[38:] = [filler] * 10
        self.words[word] = self.gofunc

    def names(self):
        struct.pack_into("<48Q", self.image, self.module_at, *self.words)
        self.path.write_bytes(self.image)
        return hotwick_names(self.path, self.addresses)


@pytest.fixture
def layout(go_program, folder):
    return Layout(go_program("stripped"), folder)


@pytest.fixture
def format_1_20(layout):
    if layout.image[layout.table.offset] != MAGIC_1_20:
        unavailable("needs Go 1.20 or later")


@pytest.mark.slow
@pytest.mark.parametrize("word", [GOFUNC_1_20, GOFUNC_1_27])
def test_inlined_calls_are_found_in_each_layout(layout, format_1_20, word):
    for filler in (0, layout.gofunc - 16, layout.words[37]):
        layout.move_gofunc(word, filler)
        assert layout.names() == (layout.true_names, "")


@pytest.mark.slow
def test_unknown_layout_gives_real_functions_and_one_warning(layout, format_1_20):
    for filler in (0, layout.gofunc + 4, layout.gofunc - 16, *layout.words[22:38]):
        layout.move_gofunc(46, filler)
        names, warnings = layout.names()

        assert len(warnings.splitlines()) == 1 and "table of inlined calls" in warnings
        assert names == [true if len(true) == 1 else [(true[-1].function, "??", 0)]
                         for true in layout.true_names]


@pytest.mark.parametrize("change", ["magic", "text", "inserted word"])
def test_inconsistent_table_is_refused(layout, change):
    if change == "magic":
        layout.image[layout.table.offset] = 0xf2
    elif change == "text":
        layout.words[TEXT] += 0x100
    else:
        layout.words[19:] = [0, *layout.words[19:-1]]
    names, warnings = layout.names()

    assert len(warnings.splitlines()) == 1 and "table of functions" in warnings
    assert {name.function for answer in names for name in answer} == {"??"}
