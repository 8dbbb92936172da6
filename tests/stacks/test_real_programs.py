"""The distribution's own programs, stripped and without frame pointers, get complete stacks."""

import random

import pytest

from support.builder import source_path
from support.host import require

FREQUENCY_HZ = 1999
# Below this, one stray sample would decide about the 99%.
MIN_SAMPLES = 100

COMPILE = ("-O2", "-c", source_path("compiler_input.cpp"))
MERSENNE_PRIME = 2**1279 - 1
PERL_SCRIPT = r"""
    my %seen;
    until ((times)[0] > 0.3) {
        $seen{$_ =~ s/(\d)(\d)/$2$1/gr}++ for sort { $a <=> $b } map { $_ * 7919 % 10007 } 1..5000;
    }
"""


def assert_complete(recording):
    truncated = recording.stacks.where(lambda stack: stack.truncated)
    assert recording.info["samples"] >= MIN_SAMPLES
    assert recording.complete_share >= 0.99, f"{recording.info}\n{truncated}"


@pytest.fixture
def record(hotwick, engine):
    def record_installed(program, *arguments):
        return hotwick.record(require(program), *arguments, engine=engine, frequency=FREQUENCY_HZ)

    return record_installed


@pytest.fixture
def zeroes(folder):
    path = folder / "zeroes"
    with open(path, "wb") as file:
        file.truncate(48 << 20)
    return path


@pytest.mark.statistical
def test_gxx(record):
    recording = record("g++", *COMPILE)

    assert_complete(recording)
    compiler = recording.stacks.of_thread("cc1plus")
    assert compiler.total > 0.8 * recording.stacks.total
    assert compiler.share("main") > 0.9


@pytest.mark.statistical
def test_xz(record, folder):
    text = random.Random(0).choices(b"hotwick \n", k=1_000_000)
    (folder / "input").write_bytes(bytes(text))
    recording = record("xz", "--threads=2", "--block-size=500000", "input")

    assert_complete(recording)


@pytest.mark.statistical
def test_openssl_big_numbers(record):
    recording = record("openssl", "prime", *[MERSENNE_PRIME] * 3)

    assert_complete(recording)
    assert recording.stacks.share("BN_mod_exp_mont") > 0.5


@pytest.mark.statistical
def test_openssl_digest(record, zeroes):
    recording = record("openssl", "dgst", "-sha3-512", zeroes)

    assert_complete(recording)


@pytest.mark.statistical
def test_perl(record):
    recording = record("perl", "-e", PERL_SCRIPT)

    assert_complete(recording)
    assert recording.stacks.share("perl_run") > 0.9


@pytest.mark.statistical
def test_program_with_millions_of_rules(record):
    recording = record("clang++", *COMPILE)

    if recording.info["engine"] == "bpf":
        assert_complete(recording)
    else:  # clang's deepest stacks are larger than perf's copy
        cut_by_copy = recording.info["stop_reasons"].get("stack_copy_ended", 0)
        assert recording.info["truncated"] - cut_by_copy <= 0.01 * recording.info["samples"]
        assert recording.complete_share >= 0.9
    assert any("libLLVM" in entry["path"] for entry in recording.info["objects"])


@pytest.mark.statistical
@pytest.mark.root
def test_stacks_stay_complete_when_tables_exceed_their_budget(hotwick):
    recording = hotwick.record(require("clang++"), *COMPILE, engine="bpf", frequency=FREQUENCY_HZ,
                               options=["--table-budget", "256k"])

    assert_complete(recording)
    assert recording.info["slow_path"] > recording.info["fast_path"]


@pytest.mark.statistical
@pytest.mark.root
def test_bpf_engine_finds_frame_kept_below_stack_pointer(hotwick, zeroes):
    """OpenSSL's SHA-512 for AVX2 does that. The copy that perf events make begins too high."""
    recording = hotwick.record(require("openssl"), "dgst", "-sha512", zeroes, zeroes, engine="bpf",
                               frequency=FREQUENCY_HZ)

    assert_complete(recording)
