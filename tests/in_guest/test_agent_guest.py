"""Without a target, the agent profiles the whole machine."""

import gzip

import guest
from support.stores.agent import GUEST_STORE, libcurl
from support.stores.mock_store import Push

SCRIPT = GUEST_STORE + r"""
chain 600000 &
hotwick agent --push otlp=http://127.0.0.1:4318 -d 3 --interval 1h --timeout 2m \
    --flush-timeout 2m -o /out/kept.hwk
"""


def test_default_target_is_the_machine(hotwick, hotwick_binary, build, folder):
    result = guest.run(SCRIPT, [hotwick_binary, build("chain.c"), libcurl()], 300)
    assert result.status == 0, result.stderr
    result.save_files(folder)

    push = Push("", None, gzip.decompress(result.files["body"]), 0)
    assert push.samples == hotwick.read("kept.hwk").info["samples"]
    assert b"middle" in push.body
    assert "the whole machine" in hotwick.run("info", "kept.hwk").stdout
