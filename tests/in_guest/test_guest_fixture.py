"""The guest itself: what goes in, what comes back, and that a broken run cannot pass."""

import os

import pytest

import guest
import guest_kvm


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


def test_a_kernel_that_boots_passes_the_trial_for_kvm(tmp_path):
    trial = guest.qemu_command(guest.X86_64, guest.accelerator())

    assert guest_kvm.is_usable(trial, tmp_path / "verdict", os.devnull, guest.BOOT_ALLOWANCE_S)
    assert guest_kvm.is_usable(["false"], tmp_path / "verdict", os.devnull)


@pytest.mark.parametrize("qemu", ["exec sleep 1000", "exit 1"], ids=["hangs", "fails"])
def test_kvm_that_boots_nothing_is_tried_once_after_each_restart(tmp_path, qemu):
    (tmp_path / "verdict").write_text("an-earlier-boot works")
    trial = ["sh", "-c", f"echo >>{tmp_path}/trials; {qemu}"]

    for _ in range(2):
        assert not guest_kvm.is_usable(trial, tmp_path / "verdict", os.devnull, timeout_s=2)
    assert (tmp_path / "trials").read_text() == "\n"


def test_missing_kvm_is_not_tried(tmp_path):
    assert not guest_kvm.is_usable(["touch", tmp_path / "tried"], tmp_path / "verdict",
                                   tmp_path / "kvm")
    assert not (tmp_path / "tried").exists()
