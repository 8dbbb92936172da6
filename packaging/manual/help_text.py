#!/usr/bin/env python3
"""Reads help.txt, the copy of every --help from which the man page and the completions are made.

It is a copy because a cross-compiled binary cannot run. `help_text.py BINARY` writes it anew.
"""

import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

COPY = Path(__file__).with_name("help.txt")
PROMPT = re.compile(r"^\$ hotwick.*\n", re.MULTILINE)
OPTION = re.compile(r"  (?:-(\w), |    )--([\w-]+)(?:\[=(\S+)\]| (\S+(?: \S+)?))?(?:  +(.*))?")
CONTINUATION = " " * 8


@dataclass(frozen=True)
class Option:
    letter: str  # or empty
    name: str
    value: str  # its name, or empty for a flag
    is_value_optional: bool  # then it is given only as --name=VALUE
    help: str

    @property
    def spellings(self) -> list[str]:
        return [f"-{self.letter}"] * bool(self.letter) + [f"--{self.name}"]


@dataclass(frozen=True)
class Block:
    """What stands between two blank lines: a title with its lines or options, or a paragraph."""

    title: str
    lines: list[str]
    options: list[Option]


@dataclass(frozen=True)
class Command:
    name: str
    summary: str
    usage: str  # what follows the name
    blocks: list[Block]

    @property
    def options(self) -> list[Option]:
        return [option for block in self.blocks for option in block.options]

    def lines_under(self, title: str) -> list[str]:
        return [line for block in self.blocks if block.title == title for line in block.lines]


def _parse_option(line: str) -> Option:
    match = OPTION.fullmatch(line)
    if not match:
        raise ValueError(f"this line of {COPY.name} is not an option: {line}")
    letter, name, optional, value, words = (group or "" for group in match.groups())
    return Option(letter, name, optional or value, bool(optional), " ".join(words.split()))


def _parse_block(text: str) -> Block:
    first, *rest = text.splitlines()
    if not first.endswith(":"):
        return Block("", [first, *rest], [])
    if not OPTION.fullmatch(rest[0]):
        return Block(first[:-1], rest, [])
    joined = "\n".join(rest).replace("\n" + CONTINUATION, CONTINUATION)
    return Block(first[:-1], [], [_parse_option(line) for line in joined.splitlines()])


def _summaries(overview: str) -> dict[str, str]:
    table = overview.split("Commands:\n")[1].split("\n\n")[0]
    return dict(line.split(maxsplit=1) for line in table.splitlines())


def parse(text: str) -> list[Command]:
    _, overview, *pages = PROMPT.split(text)
    commands = []
    for (name, summary), page in zip(_summaries(overview).items(), pages):
        usage, *blocks = page.strip().split("\n\n")
        usage = usage.removeprefix(f"Usage: hotwick {name}").strip()
        commands.append(Command(name, summary, usage, [_parse_block(block) for block in blocks]))
    return commands


def capture(binary: str) -> str:
    def page(*words: str) -> str:
        printed = subprocess.check_output([binary, *words], encoding="utf-8")
        return f"$ hotwick {' '.join(words)}\n" + re.sub(r" +\n", "\n", printed)

    overview = page("--help")
    return "\n".join([overview, *(page(name, "--help") for name in _summaries(overview))])


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: help_text.py BINARY")
    COPY.write_text(capture(sys.argv[1]), encoding="utf-8")
