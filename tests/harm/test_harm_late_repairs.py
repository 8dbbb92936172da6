"""Several guardians serve one request, and none may write after the thread has gone on."""

import pytest

from support.broker_process import Broker

pytestmark = pytest.mark.root


@pytest.mark.statistical
def test_no_repair_lands_in_what_is_mapped_next(hotwick, build):
    """Through the broker the guardians have no real-time priority, so they get preempted."""
    program = build("harm_reused_address.c")
    broker = Broker(hotwick, "--allow-user", "nobody")

    result = broker.run("record", "-e", f"uprobe:{program}:probed", "--", program)

    assert result.stdout == "0 breakpoints, 0 writes\n" * 3
    assert broker.total("probed") == 3
