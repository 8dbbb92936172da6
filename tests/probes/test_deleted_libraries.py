"""Without root, no path leads to a deleted library. It gets its probes, or hotwick says so."""

import shutil

import pytest

from support.broker_process import Broker, start_waiting

pytestmark = pytest.mark.root


@pytest.fixture
def broker(hotwick):
    return Broker(hotwick, "--allow-user", "nobody")


@pytest.fixture
def starter(build):
    return build("starter.c")


@pytest.fixture
def library(build, folder):
    return shutil.copy(build("broker_client.c", flags=("-shared", "-fPIC"), name="plugin.so"),
                       folder)


def test_child_gets_probes_in_the_file_that_its_parent_deleted(broker, starter, library):
    broker.run("record", "-e", f"uprobe:{library}:counted", "--", starter, "unlink", library)
    assert broker.total("counted") == 7


def test_copy_that_cannot_be_opened_is_an_error(broker, starter, library):
    script = 'cp "$2" spare; "$1" unlink "$2"; cp spare "$2"; "$1" unlink "$2"'
    result = broker.run("record", "-e", "uprobe:plugin.so:counted",
                        "--", "sh", "-c", script, "sh", starter, library, status=1)
    assert f"cannot probe counted in {library}: cannot open pid" in result.stderr


def test_library_that_was_never_read_is_named(broker, starter, library):
    process = start_waiting(broker.hotwick, starter, "hidden", library)
    result = broker.run("heap", "-p", process.pid, "-d", "0.1")
    assert f"cannot read {library}, so it has no probes" in result.stderr
