"""What tests/programs/probes/hits.c does, and how to read one event of a recording."""

from support.stacks import Stacks

OWN_HITS = {"in_main": 1234, "in_thread": 600}
HITS = OWN_HITS | {"in_child": 50, "in_grandchild": 7}
ALL_HITS = sum(HITS.values())


def read_event(hotwick, path, event, metric="samples"):
    report = hotwick.run("report", path, "-e", event, "-f", "folded", "--metric", metric)
    return Stacks.parse(report.stdout)


def hits_by_caller(stacks):
    return {name: stacks.through(name).total for name in HITS if stacks.through(name)}
