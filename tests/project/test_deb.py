"""The Debian package that ./dev package builds."""

import os
import re
import shutil
import subprocess

import pytest

from support.host import REPOSITORY, as_user, output, require

PACKAGE = REPOSITORY / "tools" / "package.sh"


@pytest.fixture(scope="module")
def deb(hotwick_binary, public_folder):
    """Built without root, from a copy of the sources that only its owner can read."""
    require("dpkg-shlibdeps")
    folder = public_folder / "deb"
    shutil.copytree(REPOSITORY, folder, ignore=shutil.ignore_patterns(
        ".git", "build", "build-*", "node_modules", "__pycache__", ".*_cache"))
    user = "nobody" if os.geteuid() == 0 else None
    if user:
        output("chown", "-R", user, folder)
    output("chmod", "-R", "go=", folder)
    return output("tools/package.sh", "--binary", hotwick_binary, cwd=folder, umask=0o077,
                  env={"PATH": "/usr/bin:/bin", "HOME": folder}, **as_user(user)).strip()


def test_the_name_has_the_binarys_version(deb, hotwick_binary):
    version = output(hotwick_binary, "--version").split()[1]
    assert deb.endswith(f"/hotwick_{version}_{output('dpkg', '--print-architecture').strip()}.deb")


def test_files_are_roots_and_only_the_secrets_are_private(deb):
    rows = [line.split() for line in output("dpkg-deb", "--contents", deb).splitlines()]
    assert {row[1] for row in rows} == {"root/root"}
    unusual = {row[5]: row[0] for row in rows if row[0] not in ("drwxr-xr-x", "-rw-r--r--")}
    assert unusual == {"./usr/bin/hotwick": "-rwxr-xr-x", "./etc/hotwick/agent.env": "-rw-------"}
    assert {"./usr/share/man/man1/hotwick.1.gz", "./usr/share/doc/hotwick/copyright",
            "./usr/lib/systemd/system/hotwick-broker.socket",
            "./usr/share/zsh/vendor-completions/_hotwick"} <= {row[5] for row in rows}
    assert output("dpkg-deb", "--info", deb, "conffiles").split() == [
        "/etc/hotwick/agent.env", "/etc/hotwick/watch.env"]


def test_the_docs_keep_their_folders(deb):
    names = {line.split()[5] for line in output("dpkg-deb", "--contents", deb).splitlines()}
    wanted = {f"./usr/share/doc/hotwick/{path.relative_to(REPOSITORY / 'docs')}"
              for path in (REPOSITORY / "docs").rglob("*.*")}
    assert "./usr/share/doc/hotwick/guide/install.md" in wanted
    assert wanted - names == set()


def test_it_depends_on_each_library_that_is_linked_or_loaded(deb, hotwick_binary):
    packages = re.findall(r"(?:^|, |\| )([^\s,]+)", output("dpkg-deb", "--field", deb, "Depends"))
    files = subprocess.run(["dpkg-query", "--listfiles", *packages], capture_output=True).stdout
    named = set(re.findall(rb"\0(lib[\w-]+\.so\.[\d.]+)(?=\0)", hotwick_binary.read_bytes()))
    assert {b"libbpf.so.1", b"libcurl.so.4", b"libdebuginfod.so.1"} <= named
    assert [name for name in named if b"/%s\n" % name not in files] == []


@pytest.mark.parametrize("argument, cause", [
    ("--check=dep", "no check 'dep'"), ("--arch=mips", "'mips'"), ("amd64", "takes no 'amd64'")])
def test_wrong_usage_is_named(argument, cause):
    require("dpkg-deb")
    result = subprocess.run([PACKAGE, argument], capture_output=True, text=True)
    assert result.returncode == 2 and cause in result.stderr
