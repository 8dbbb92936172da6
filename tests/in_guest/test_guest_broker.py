"""The broker on a kernel with kprobes, locked down as far as it goes. One boot makes them all."""

import pytest

import guest
from support.host import require

TIMEOUT_S = 300
FILES = 123
CALLS = 1234
KPROBE = "record -e kprobe:fd_install"
SCRIPT = """
echo 3 >/proc/sys/kernel/perf_event_paranoid
echo 2 >/proc/sys/kernel/kptr_restrict
hotwick broker --socket /tmp/socket --allow-user nobody 2>/out/broker.log &
until grep -q listening /out/broker.log; do sleep 0.1; done
cp {program} /tmp/setuid
chmod 4755 /tmp/setuid
lend() {{
    su nobody -c "hotwick $2 --broker /tmp/socket -o /out/$1.hwk $3" 2>/out/$1.stderr
    echo $? >/out/$1.status
}}
su nobody -c "hotwick record -- {program} open 1" 2>/out/alone.stderr
lend kprobe "{kprobe}" "-- {program} open {files}"
lend hidden "{kprobe}" "-- {program} hide {files}"
lend setuid "{kprobe}" "-- sh -c '{program} open {files}; /tmp/setuid open 50'"
lend tracepoint "record -e tracepoint:syscalls:sys_enter_openat" "-- {program} open {files}"
lend uprobe "record -e uprobe:{program}:counted" "-- {program} open {files}"
for how in execve syscall spawn own; do
    lend $how "record -e uprobe:libc:getppid" "-- {starter} $how /tmp/setuid euid" >/out/$how.stdout
done
lend machine "{kprobe}" "-a -d 1"
lend many "record -e 'tracepoint:syscalls:sys_enter_*'" "-- true"
lend glob "record -e 'uprobe:{probed}:hit_*'" "-- {probed} fork"
lend child "record -e 'uprobe:{probed}:hit_*'" "-- {shell} -c '{probed}; true'"
lend static "record -e 'uprobe:{probed}:hit_*'" "-- sh -c '{probed}; true'"
lend usdt "record -e usdt:{probed}:shop:sale" "-- {probed} fork"
su nobody -c "hotwick list --broker /tmp/socket 'sys_enter_opena?'" >/out/list
until [ $(grep -c ': connected' /out/broker.log) = $(grep -c released /out/broker.log) ]; do
    sleep 0.1
done
"""


@pytest.fixture(scope="module")
def results(hotwick_binary, build, tmp_path_factory):
    program = build("broker_client.c")
    probed = build("probed.c", "probed_x86_64.S")
    starter = build("starter.c")
    shell = require("dash")  # the guest's own is static, and cannot load hotwick's library
    script = SCRIPT.format(program=program, starter=starter, probed=probed, shell=shell,
                           kprobe=KPROBE, files=FILES)
    result = guest.run(script, [hotwick_binary, starter, program, probed, shell], TIMEOUT_S)
    assert "WARNING:" not in result.console
    folder = tmp_path_factory.mktemp("guest-broker")
    result.save_files(folder)
    return folder


def hits_under(hotwick, results, name, frame):
    status = (results / f"{name}.status").read_text()
    assert status == "0\n", (results / f"{name}.stderr").read_text()
    folded = hotwick.run("report", results / f"{name}.hwk", "-f", "folded").stdout
    lines = [line.rsplit(" ", 1) for line in folded.splitlines()]
    return sum(int(count) for stack, count in lines
               if set(frame.split(";")) <= set(stack.split(";")))


def test_nobody_has_no_access_of_its_own(results):
    assert "run with sudo, or use --broker" in (results / "alone.stderr").read_text()


def test_kprobe_counts_the_opened_files_and_names_kernel_frames(hotwick, results):
    assert hits_under(hotwick, results, "kprobe", "open_files") == FILES
    assert hits_under(hotwick, results, "kprobe", "open_files;fd_install_[k]") == FILES


@pytest.mark.parametrize("name", ["tracepoint", "uprobe"])
def test_other_probes_are_exact(hotwick, results, name):
    assert hits_under(hotwick, results, name, "open_files") == FILES


def test_access_ends_when_a_process_stops_being_dumpable(hotwick, results):
    assert hits_under(hotwick, results, "hidden", "open_files") == FILES


def test_access_ends_at_a_set_uid_program(hotwick, results):
    assert hits_under(hotwick, results, "setuid", "open_files") == FILES
    total = hits_under(hotwick, results, "setuid", "fd_install_[k]")
    assert FILES <= total < FILES + 50


@pytest.mark.parametrize("how", ["execve", "spawn"])
def test_set_uid_program_keeps_its_privilege_under_uprobes(hotwick, results, how):
    assert hits_under(hotwick, results, how, "before") == 3
    assert (results / f"{how}.stdout").read_text() == "0\n"
    assert "so it was not followed" in (results / f"{how}.stderr").read_text()


@pytest.mark.parametrize("how", ["own", "syscall"])
def test_broker_takes_the_uprobes_out_at_an_exec_past_the_library(hotwick, results, how):
    assert hits_under(hotwick, results, how, "before") == 3
    assert (results / f"{how}.stdout").read_text() == "0\n"
    assert (results / "broker.log").read_text().count("took the uprobes out of pid") == 2


def test_whole_machine_is_refused(results):
    assert (results / "machine.status").read_text() == "1\n"
    assert "not the whole machine" in (results / "machine.stderr").read_text()
    assert "refused BPF programs" in (results / "broker.log").read_text()


@pytest.mark.parametrize("name, runs", [("glob", 2), ("child", 1)])
def test_uprobe_glob_is_exact_in_a_child(hotwick, results, name, runs):
    assert hits_under(hotwick, results, name, "caller") == 3 * runs * CALLS
    assert hits_under(hotwick, results, name, "caller;hit_framed") == runs * CALLS


def test_child_of_a_static_program_is_a_counted_gap(hotwick, results):
    assert hotwick.info(results / "static.hwk")["lost"] > 0
    assert "its first calls" in (results / "static.stderr").read_text()


def test_usdt_with_a_semaphore_is_exact(hotwick, results):
    assert hits_under(hotwick, results, "usdt", "caller") == 2 * CALLS


def test_kernel_probes_past_the_limit_are_a_warning(results):
    assert (results / "many.status").read_text() == "0\n"
    for name in ("many.stderr", "broker.log"):
        assert "at most 256 probes in the kernel" in (results / name).read_text()


def test_list_has_the_brokers_tracepoints(results):
    assert (results / "list").read_text() == "tracepoint:syscalls:sys_enter_openat\n"
