"""A stripped program gets its names from the right debug file, and from no other."""

import contextlib
import ctypes
import lzma
import os
import socket
import subprocess
import urllib.request

import pytest

from support.chains import CHAIN, assert_chain
from support.debug import (
    BUILD_ID, NO_BUILD_ID, build_id, debuginfod_environment, make_sparse, objcopy, place, split,
    under)
from support.host import require, wait_until

SPIN_MS = 60
either_identity = pytest.mark.parametrize(
    "identity", [BUILD_ID, NO_BUILD_ID], ids=["build-id", "crc"])


@pytest.fixture
def identity():
    return BUILD_ID


@pytest.fixture
def pair(build, folder, identity):
    """A stripped program, and beside it the debug file that it links to."""
    return split(build("chain.c", flags=["-g", *identity]), folder / "app", folder / "app.debug")


@pytest.fixture
def other_debug(build, folder, identity):
    other = build("chain.c", flags=["-g", "-O1", *identity])
    return split(other, folder / "other/app", folder / "other/app.debug")[1]


def assert_unnamed(recording, *warned):
    assert recording.stacks.total and "leaf" not in recording.stacks.frames
    for text in warned:
        assert str(text) in recording.result.stderr


@either_identity
@pytest.mark.parametrize("where", ["app.debug", ".debug/app.debug"])
def test_debug_link_is_followed(hotwick, folder, pair, where):
    (folder / ".debug").mkdir()
    pair[1].rename(folder / where)
    recording = hotwick.record(pair[0], SPIN_MS)

    assert_chain(recording.stacks, CHAIN)
    assert "app.debug" not in recording.result.stderr


@either_identity
def test_other_builds_debug_file_is_refused(hotwick, pair, other_debug, identity):
    other_debug.replace(pair[1])
    cause = "its build id is" if identity == BUILD_ID else "its CRC is"

    assert_unnamed(hotwick.record(pair[0], SPIN_MS), f"not using {pair[1]}: {cause}")


def test_refused_file_does_not_hide_the_right_one(hotwick, folder, pair, other_debug):
    place(pair[1], folder / ".debug/app.debug")
    other_debug.replace(pair[1])

    assert_chain(hotwick.record(pair[0], SPIN_MS).stacks, CHAIN)


@pytest.mark.parametrize("make, cause", [
    (os.mkfifo, "not a regular file"),
    (make_sparse, "larger than the limit"),
    (lambda path: path.symlink_to(path.name), "Too many levels of symbolic links"),
    (lambda path: path.symlink_to("app"), "loops"),
    (lambda path: path.write_text("text"), "not an ELF file"),
], ids=["fifo", "sparse", "link-loop", "leads-back", "text"])
def test_bad_debug_file_is_named_in_a_warning(hotwick, pair, make, cause):
    pair[1].unlink()
    make(pair[1])

    assert_unnamed(hotwick.record(pair[0], SPIN_MS), "app.debug", cause)


@pytest.mark.parametrize("kept_bytes", [None, 200], ids=["whole", "cut"])
def test_embedded_symbols(hotwick, folder, pair, kept_bytes):
    program, debug = pair
    objcopy("--strip-debug", debug)
    (folder / "mini.xz").write_bytes(lzma.compress(debug.read_bytes())[:kept_bytes])
    debug.unlink()
    objcopy("--add-section", f".gnu_debugdata={folder}/mini.xz", program)
    recording = hotwick.record(program, SPIN_MS)

    if kept_bytes:
        assert_unnamed(recording, f"{program}: not using .gnu_debugdata")
    else:
        assert_chain(recording.stacks, CHAIN)


@either_identity
def test_debug_link_leads_into_the_roots_debug_folder(hotwick, folder, pair):
    program, debug = pair
    recording = hotwick.record(program, SPIN_MS, options=["--no-symbols"])
    place(program, under(folder / "root", program))
    place(debug, under(folder / "root/usr/lib/debug", debug))
    hotwick.run("symbolize", recording.path, "--sysroot", "root", "-o", "named.hwk")

    assert_chain(hotwick.read("named.hwk").stacks, CHAIN)


def symbolize_with_own_home(hotwick, folder, recording, environment):
    """Writes named.hwk, while root's home is `folder`/home."""
    (folder / "home").mkdir(exist_ok=True)
    (folder / "passwd").write_text(f"root:x:0:0::{folder}/home:/bin/sh\n")
    return hotwick.finish(hotwick.spawn(
        require("unshare"), "--mount", "sh", "-ec", 'mount --bind passwd /etc/passwd; exec "$@"',
        "sh", hotwick.binary, "symbolize", recording.path, "-o", "named.hwk", env=environment))


@pytest.fixture
def hanging_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener.getsockname()[1]


@pytest.fixture
def own_network():
    """Gives the test a network with only loopback: debuginfod listens on every address."""
    libc = ctypes.CDLL(None, use_errno=True)
    clone_newnet = 0x40000000
    with open("/proc/thread-self/ns/net") as before:
        assert libc.unshare(clone_newnet) == 0, os.strerror(ctypes.get_errno())
        try:
            subprocess.run([require("ip"), "link", "set", "lo", "up"], check=True)
            yield
        finally:
            assert libc.setns(before.fileno(), clone_newnet) == 0


def is_served(url):
    try:
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url).close()
    except OSError:
        return False
    return True


@pytest.mark.root
def test_debuginfod_serves_the_debug_file_once(hotwick, folder, pair, own_network):
    program, debug = pair
    place(debug, folder / "served/app.debug")
    debug.unlink()
    port = 8002
    server = hotwick.spawn(require("debuginfod"), "-p", port, "-d", ":memory:", "-F", "served",
                           stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
    url = f"http://127.0.0.1:{port}/buildid/{build_id(program)}/debuginfo"
    wait_until(lambda: is_served(url), "debuginfod has scanned its folder")
    environment = debuginfod_environment(folder, port) | {"DEBUGINFOD_TIMEOUT": "30"}

    assert_unnamed(hotwick.record(program, SPIN_MS))
    bare = hotwick.record(program, SPIN_MS, options=["--no-symbols"], env=environment)
    assert not (folder / "cache").exists()
    assert_chain(hotwick.record(program, SPIN_MS, env=environment).stacks, CHAIN)

    server.kill()
    server.wait()
    program.unlink()
    hotwick.run("symbolize", bare.path, "-o", "named.hwk", env=environment)
    assert_chain(hotwick.read("named.hwk").stacks, CHAIN)


def test_hanging_debuginfod_server_is_given_up(hotwick, folder, pair, hanging_port):
    pair[1].unlink()
    environment = debuginfod_environment(folder, hanging_port)

    assert_unnamed(hotwick.record(pair[0], SPIN_MS, env=environment), "timed out")
    assert not list((folder / "cache").glob("*/debuginfo"))


@pytest.mark.root
def test_cleaning_of_the_cache_leaves_the_working_folder_alone(hotwick, folder, pair, hanging_port):
    pair[1].unlink()
    bare = hotwick.record(pair[0], SPIN_MS, options=["--no-symbols"])
    old = [folder / "cache" / f"{number:x}" / "debuginfo" for number in range(1000)]
    for path in old:
        path.parent.mkdir(parents=True)
        path.touch()
    for setting in "cache_clean_interval_s", "max_unused_age_s":
        (folder / "cache" / setting).write_text("0")

    process = hotwick.start("symbolize", bare.path, "-o", "named.hwk",
                            env=debuginfod_environment(folder, hanging_port))
    seen = set()
    while process.poll() is None and any(path.exists() for path in old):
        with contextlib.suppress(FileNotFoundError):
            seen.add(os.readlink(f"/proc/{process.pid}/cwd"))
    hotwick.finish(process)

    assert seen == {str(folder)}


@pytest.mark.root
def test_empty_cache_path_does_not_let_root_use_another_users_cache(hotwick, folder, pair,
                                                                    hanging_port):
    pair[1].unlink()
    bare = hotwick.record(pair[0], SPIN_MS, options=["--no-symbols"])
    theirs = folder / "their-home/.debuginfod_client_cache"
    theirs.mkdir(parents=True)
    os.chown(theirs, 1, 1)
    environment = debuginfod_environment(folder, hanging_port)
    environment |= {"DEBUGINFOD_CACHE_PATH": "", "HOME": str(theirs.parent)}

    result = symbolize_with_own_home(hotwick, folder, bare, environment)

    assert not os.listdir(theirs)
    assert f"root does not use the debuginfod cache {theirs}" in result.stderr


def test_agent_does_not_wait_for_a_slow_download_at_exit(hotwick, folder, pair, store,
                                                         hanging_port):
    pair[1].unlink()
    otlp = store()
    environment = debuginfod_environment(folder, hanging_port) | {"DEBUGINFOD_TIMEOUT": "3600"}
    result = hotwick.run("agent", "--push", f"otlp={otlp.url}", "-F", 499, "--flush-timeout", 5,
                         "--", pair[0], SPIN_MS, env=environment)

    assert "frames of the last interval have no names" in result.stderr
    assert otlp.accepted


def test_wrong_download_is_refused_and_not_kept(hotwick, folder, pair, other_debug, hanging_port):
    pair[1].unlink()
    cached = place(other_debug, folder / "cache" / build_id(pair[0]) / "debuginfo")
    environment = debuginfod_environment(folder, hanging_port)
    recording = hotwick.record(pair[0], SPIN_MS, options=["--no-symbols"])
    for library in recording.info["objects"]:
        if library["path"].startswith("/") and library["path"] != str(pair[0]):
            place(library["path"], folder / "cache" / library["build_id"] / "debuginfo")
    result = hotwick.run("symbolize", recording.path, "-o", "named.hwk", env=environment)

    assert f"{cached}: its build id is {build_id(other_debug)}" in result.stderr
    assert "leaf" not in hotwick.read("named.hwk").stacks.frames
    assert not cached.exists()


@pytest.mark.root
@pytest.mark.parametrize("planted", ["cache", "cache/cache_clean_interval_s", "cache/{}", None])
def test_root_uses_no_cache_that_another_user_can_change(hotwick, folder, pair, hanging_port,
                                                         planted):
    """Root's own cache, in a home that is this test's, has the file."""
    program, debug = pair
    place(debug, folder / "home/.cache/debuginfod_client" / build_id(program) / "debuginfo")
    debug.unlink()
    (folder / "private").mkdir()
    if planted:
        link = folder / planted.format(build_id(program))
        link.parent.mkdir(exist_ok=True)
        link.symlink_to(folder / "private" / ("new" if "interval" in planted else "."))
    else:
        link = folder / "cache"
        link.mkdir()
    os.lchown(link, 1, 1)

    bare = hotwick.record(program, SPIN_MS, options=["--no-symbols"])
    for library in bare.info["objects"]:
        if library["path"].startswith("/") and library["path"] != str(program):
            for cache in "home/.cache/debuginfod_client", *["cache"] * (planted == "cache/{}"):
                place(library["path"], folder / cache / library["build_id"] / "debuginfo")
    result = symbolize_with_own_home(hotwick, folder, bare,
                                     debuginfod_environment(folder, hanging_port))

    assert f"root does not use the debuginfod cache {folder}/cache" in result.stderr
    assert not os.listdir(folder / "private")
    assert ("leaf" in hotwick.read("named.hwk").stacks.frames) == (planted != "cache/{}")
