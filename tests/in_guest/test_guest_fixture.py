"""The guest itself: what goes in, what comes back, and that a broken run cannot pass."""

import os

import pytest

import guest


def test_guest_runs_host_programs_and_returns_results(tmp_path):
    payload = os.urandom(3 << 20)
    (tmp_path / "nested").mkdir()
    (tmp_path / "nested" / "payload").write_bytes(payload)

    result = guest.run(f"""
        nproc
        su nobody -c 'perl -e "print $<"'
        cp -r {tmp_path}/nested /out
        echo complaint >&2
        exit 3
    """, [tmp_path, "/usr/bin/perl"])

    assert (result.status, result.stdout, result.stderr) == (3, "2\n65534", "complaint\n")
    assert result.files == {"nested/payload": payload}


def test_guest_stops_a_script_that_runs_too_long():
    with pytest.raises(guest.GuestError, match="over 2 s:\nstarted"):
        guest.run("echo started; sleep 1000", timeout_s=2)


def test_kernel_crash_fails_the_run():
    with pytest.raises(guest.GuestError, match="(?s)crashed.*sysrq triggered crash"):
        guest.run("echo c >/proc/sysrq-trigger")


@pytest.mark.parametrize("architecture, has_device, flags, expected", [
    (guest.X86_64, True, "fpu vmx sse", guest.KVM),
    (guest.X86_64, True, "fpu svm sse", guest.KVM),
    (guest.X86_64, True, "fpu svm_lock hypervisor", guest.EMULATION),
    (guest.X86_64, False, "fpu vmx sse", guest.EMULATION),
    (guest.ARM64, True, "fpu vmx sse", guest.EMULATION),
])
def test_kvm_needs_its_device_and_support_in_the_cpu(tmp_path, monkeypatch, architecture,
                                                     has_device, flags, expected):
    monkeypatch.delenv("HOTWICK_GUEST_EMULATE", raising=False)
    (tmp_path / "cpuinfo").write_text(f"flags\t\t: {flags}\n")
    if has_device:
        (tmp_path / "kvm").touch()

    assert guest.accelerator(architecture, tmp_path / "kvm", tmp_path / "cpuinfo") == expected
