"""Which tests are skipped at Debian's kernel.perf_event_paranoid, which a file stands in for."""

import shutil

import pytest

from support import host
from support.runner import Hotwick

pytestmark = pytest.mark.root

BINARY = shutil.which("true")


@pytest.mark.parametrize("paranoid, user, command, is_skipped", [
    (3, "nobody", (BINARY, "record"), True),
    (4, "nobody", (BINARY, "list"), True),
    (3, "nobody", ("env", BINARY, "record"), True),
    (2, "nobody", (BINARY, "record"), False),
    (3, None, (BINARY, "record"), False),
    (3, "nobody", (BINARY, "record", "--broker=socket"), False),
    (3, "nobody", (BINARY, "report"), False),
    (3, "nobody", ("echo", "record"), False),
])
def test_only_profiling_without_root_or_a_broker_is_skipped(
        monkeypatch, folder, paranoid, user, command, is_skipped):
    (folder / "paranoid").write_text(f"{paranoid}\n")
    monkeypatch.setattr(host, "PERF_EVENT_PARANOID", folder / "paranoid")
    monkeypatch.delenv("CI", raising=False)
    hotwick = Hotwick(BINARY, folder)

    try:
        hotwick.finish(hotwick.spawn(*command, user=user))
    except pytest.skip.Exception as skip:
        assert is_skipped and "perf_event_paranoid" in skip.msg
    else:
        assert not is_skipped
