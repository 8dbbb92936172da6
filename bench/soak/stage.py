"""What is seen in one stretch of the soak, and the limits on it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bench.daemons import MB, bpf_descriptors, total, unmapped_bpf_bytes
from bench.soak.workload import PARTS

# How far a later stage's peak may lie above that of the first stage after the warm-up.
MAX_GROWTH = {"memory MB": 2, "descriptors": 16, "mappings": 32, "threads": 4}
# Python's frames can be missing in the first moments of a process.
MIN_COMPLETE_PERCENT = 98
MIN_NAMED_PERCENT = 99
# Other frames are the system's, which may be stripped.
OWN_LEAF = "work"
LIBRARY_PREFIX = "library_"
TRUNCATED = "[truncated]"


def usage(process: Path) -> dict[str, float]:
    """BPF maps count whole: the kernel holds them from the start, whatever is touched later."""
    status = (process / "status").read_text()
    maps = unmapped_bpf_bytes(bpf_descriptors(process), (process / "smaps").read_text())
    return {"memory MB": (total("VmRSS", status) * 1024 + maps) / MB,
            "descriptors": len(list((process / "fd").iterdir())),
            "mappings": (process / "maps").read_text().count("\n"),
            "threads": total("Threads", status)}


@dataclass
class Stage:
    name: str
    peaks: dict[str, float] = field(default_factory=lambda: dict.fromkeys(MAX_GROWTH, 0))
    counts: Counter[str] = field(default_factory=Counter)

    def add_usage(self, reading: dict[str, float]) -> None:
        self.peaks = {name: max(peak, reading[name]) for name, peak in self.peaks.items()}

    def add_stack(self, names: Sequence[str], samples: int) -> None:
        parts = [part for part in PARTS if any(name.startswith(part) for name in names)]
        # By design a stack is cut at a library that has just taken another's place.
        is_swapped = TRUNCATED in names[1:] and names[-2].startswith(LIBRARY_PREFIX)
        facts = {"samples": True, "complete": TRUNCATED not in names, "swapped": is_swapped,
                 "own": OWN_LEAF in names,
                 "named": OWN_LEAF in names and bool(parts), **dict.fromkeys(parts, True)}
        self.counts.update({fact: samples for fact, holds in facts.items() if holds})

    @property
    def complete_percent(self) -> float:
        """Of the samples that were not cut at a swapped library."""
        others = self.counts["samples"] - self.counts["swapped"]
        return 100 * self.counts["complete"] / max(others, 1)

    @property
    def named_percent(self) -> float:
        """Of the samples in the workload's loop, those whose short-lived caller has its name."""
        return 100 * self.counts["named"] / max(self.counts["own"], 1)


def failures(stages: Sequence[Stage]) -> Iterator[str]:
    """`stages` are those after the warm-up."""
    for stage in stages:
        for name, limit in MAX_GROWTH.items():
            growth = stage.peaks[name] - stages[0].peaks[name]
            if growth > limit:
                yield f"{stage.name}: {name} grew by {growth:.4g}; the limit is {limit}"
        for part in PARTS:
            if not stage.counts[part]:
                yield f"{stage.name}: no sample arrived with a function {part}…"
        if stage.complete_percent < MIN_COMPLETE_PERCENT:
            yield f"{stage.name}: only {stage.complete_percent:.1f}% of the stacks are complete"
        if stage.named_percent < MIN_NAMED_PERCENT:
            yield f"{stage.name}: only {stage.named_percent:.1f}% of the callers have names"
