"""Assertions about call chains. A chain is a tuple of frames, outermost first."""

# Stands for one frame whose name depends on which debug files are installed.
ANY = "*"

# What tests/programs/stacks/chain.c spends its time in.
CHAIN = ("main", "outer", "middle", "leaf")
# The same for signals.c, and for each thread of hung.c.
HANDLER_CHAIN = ("main", "interrupted", ANY, "handler", "in_handler")
HUNG_CHAINS = {
    "hung": ("main", "await_input"),
    "pipe": ("run", "read_pipe"),
    "mutex": ("run", "take_mutex"),
    "epoll": ("run", "poll_nothing", "epoll_wait"),
    "deep": ("run", "go_deep", *["descend"] * 900, "read_pipe"),
    "big": ("run", "big_frame", "read_pipe"),
    "signal": ("run", "interrupted", "raise", ANY, ANY, "handler", "read_pipe"),
}

# Few enough for a loaded machine, and enough that an assertion on "every stack" means something.
MIN_SAMPLES = 10


def has_chain(stack, chain):
    frames = stack.below(chain[0])
    return len(frames) >= len(chain) and all(
        expected in (ANY, frame) for expected, frame in zip(chain, frames)
    )


def sampled(stacks, frame):
    """The stacks through `frame`, of which there must be enough to judge."""
    found = stacks.through(frame)
    assert found.total >= MIN_SAMPLES, f"too few samples in {frame}, among {stacks}"
    return found


def assert_all(stacks, predicate, what):
    wrong = stacks.where(lambda stack: not predicate(stack))
    assert not wrong, f"of {stacks.total} samples, these are not {what}: {wrong}"


def assert_chain(stacks, chain, root="_start"):
    """Every stack through the chain's last frame is complete, from `root`, and has the chain."""
    found = sampled(stacks, chain[-1])
    assert_all(found, lambda stack: not stack.truncated, "complete")
    assert_all(found, lambda stack: root in (ANY, stack.user[0]), f"rooted in {root}")
    assert_all(found, lambda stack: has_chain(stack, chain), f"called as {chain}")


def assert_chain_or_marked(stacks, chain):
    """No stack through the chain's last frame is silently short or wrong."""
    assert_all(
        sampled(stacks, chain[-1]),
        lambda stack: stack.truncated or (stack.user[0] == "_start" and has_chain(stack, chain)),
        f"marked, or called as {chain}",
    )
