"""Runs tests/unit/drivers/probe_self.c, which needs root, with both ways of attaching."""

import os

import pytest

from support.host import REPOSITORY

PROBE_SELF = REPOSITORY / "build" / "tests" / "unit" / "probe-self"


@pytest.mark.root
@pytest.mark.parametrize("settings", [{}, {"WITH_PERF_EVENTS": "1"}], ids=["best", "perf-events"])
def test_probes_attach_and_detach(hotwick, settings):
    result = hotwick.finish(hotwick.spawn(PROBE_SELF, env=os.environ | settings))
    assert "[  PASSED  ]" in result.stderr
