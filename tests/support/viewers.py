"""Other projects' viewers. tools/install_viewers.sh installs those that Debian lacks."""

from pathlib import Path

from support.host import unavailable
from support.pythons import CACHE

NODE_MODULES = CACHE / "viewers" / "node_modules"


def _installed(path):
    if not path.exists():
        unavailable(f"{path} is not installed; ./dev test does it")
    return path


def speedscope_page():
    return _installed(NODE_MODULES / "speedscope" / "dist" / "release" / "index.html")


def firefox_profiler_cli():
    return _installed(NODE_MODULES / ".bin" / "profiler-cli")


def inferno_flamegraph():
    return _installed(CACHE / "inferno" / "bin" / "inferno-flamegraph")


def flamegraph_pl():
    return _installed(Path("/usr/share/perl5/Devel/NYTProf/flamegraph.pl"))
