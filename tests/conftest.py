"""Fixtures that all end-to-end tests share."""

import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")

from support.agent import agent, own_environment, store  # noqa: E402, F401
from support.browser import Browser  # noqa: E402
from support.builder import Builder  # noqa: E402
from support.host import REPOSITORY, require_root  # noqa: E402
from support.runner import Hotwick  # noqa: E402

# No test may reach the developer's own server.
os.environ.pop("DEBUGINFOD_URLS", None)
# nohup and a shell's `&` leave these ignored, and every program of a test would inherit that.
for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, signal.SIG_DFL)


def pytest_runtest_setup(item):
    if item.get_closest_marker("root"):
        require_root()


@pytest.fixture(scope="session")
def public_folder():
    """A folder that every user can read, which pytest's own temporary folders are not."""
    with tempfile.TemporaryDirectory(prefix="hotwick-test-") as name:
        os.chmod(name, 0o755)
        yield Path(name)


@pytest.fixture(scope="session")
def hotwick_binary(public_folder):
    """A copy of $HOTWICK, or else of build/hotwick, that every user can run."""
    built = Path(os.environ.get("HOTWICK", REPOSITORY / "build" / "hotwick"))
    if not built.is_file():
        pytest.fail(f"{built} does not exist; run ./dev build, or set HOTWICK", pytrace=False)
    copy = Path(shutil.copy(built, public_folder / "hotwick"))
    copy.chmod(0o755)
    return copy


@pytest.fixture(scope="session")
def build(public_folder):
    """`build("chain.c", compiler="clang")` gives the path of a program from tests/programs."""
    return Builder(public_folder / "programs").build


@pytest.fixture
def folder(public_folder):
    """An empty folder for one test, in which the user nobody can write too."""
    path = Path(tempfile.mkdtemp(dir=public_folder))
    path.chmod(0o777)
    yield path
    shutil.rmtree(path)


@pytest.fixture
def hotwick(hotwick_binary, folder):
    """Runs hotwick in `folder`. Whatever it started and left running ends with the test."""
    runner = Hotwick(hotwick_binary, folder)
    yield runner
    runner.end_processes()


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    chromium = Browser(tmp_path_factory.mktemp("chromium"))
    yield chromium
    chromium.close()


@pytest.fixture(params=[pytest.param("bpf", marks=pytest.mark.root), "perf"])
def engine(request):
    """Runs the test once for each engine."""
    return request.param
