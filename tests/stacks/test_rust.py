"""Rust programs get whole stacks and readable names."""

import subprocess

import pytest

from support.builder import source_path
from support.chains import ANY, assert_chain
from support.host import require

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("flags, method", [
    ([], None),
    (["-Csymbol-mangling-version=v0"], "<mangled::Counter<u32>>::spin"),
])
def test_rust_stack_is_whole_and_demangled(hotwick, folder, engine, flags, method):
    program = folder / "mangled"
    subprocess.run(
        [require("rustc"), "-O", *flags, "-o", program, source_path("mangled.rs")], check=True
    )
    stacks = hotwick.record(program, engine=engine).stacks

    # The default is the legacy scheme, until a release changes it.
    legacy = b"_ZN7mangled5drive" in program.read_bytes()
    default = "mangled::Counter<T>::spin" if legacy else "<mangled::Counter<u32>>::spin"
    assert_chain(stacks, ("mangled::drive", method or default), root=ANY)
