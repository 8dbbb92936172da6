"""The man page's sections about commands, in roff."""

import re

from help_text import Block, Command, Option


def escape(text: str) -> str:
    """Minus signs and straight quotes, so that what is copied from the page works in a shell."""
    for plain, roff in ("\\", r"\e"), ("-", r"\-"), ("'", r"\(aq"), ("…", "..."):
        text = text.replace(plain, roff)
    return re.sub(r"^\.", r"\\&.", text)


def _bold(text: str) -> str:
    return rf"\fB{escape(text)}\fR"


def _italic_placeholders(text: str) -> str:
    return re.sub(r"(?<![\w-])[A-Z]{2,}\b", r"\\fI\g<0>\\fR", escape(text))


def _option(option: Option) -> list[str]:
    value = _italic_placeholders(option.value)
    value = f"[={value}]" if option.is_value_optional else f" {value}".rstrip()
    return [".TP", ", ".join(map(_bold, option.spellings)) + value, escape(option.help)]


def _options(block: Block, command: Command, described: dict[Option, str]) -> list[str]:
    """An option is described under the first command that has it, and named under the others."""
    lines = []
    shared: dict[str, list[str]] = {}
    for option in block.options:
        if option.name == "help":
            continue
        first = described.setdefault(option, command.name)
        if first == command.name:
            lines += _option(option)
        else:
            shared.setdefault(first, []).append(_bold(f"--{option.name}"))
    for first, names in shared.items():
        lines += [".PP", f"As for {_bold(first)}: {', '.join(names)}."]
    return lines


def _block(block: Block, command: Command, described: dict[Option, str]) -> list[str]:
    if not block.title:
        return [".PP", *map(escape, block.lines)]
    if block.options:
        body = _options(block, command, described)
    else:
        body = [".EX", *(escape(line[2:]) for line in block.lines), ".EE"]
    return [".PP", f"{escape(block.title)}:", ".RS 2", *body, ".RE"] if body else []


def sections(commands: list[Command]) -> dict[str, str]:
    overview, details = [], []
    described: dict[Option, str] = {}
    for command in commands:
        overview += [".TP 11", _bold(command.name), escape(command.summary)]
        details += [f".SH HOTWICK {command.name.upper()}",
                    f"{_bold('hotwick ' + command.name)} {_italic_placeholders(command.usage)}"]
        for block in command.blocks:
            details += _block(block, command, described)
    return {"commands": "\n".join(overview), "details": "\n".join(map(str.rstrip, details))}
