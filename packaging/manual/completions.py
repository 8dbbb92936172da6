"""The table of commands and options in each shell's language. The templates hold the logic."""

import re
import shlex

import values
from help_text import Command, Option


def _call(option: Option, command: Command, commands: list[Command]) -> str:
    offered = values.of_option(option, command, commands)
    return " ".join([f"_hotwick_{offered.kind}", *offered.words])


def bash(commands: list[Command]) -> dict[str, str]:
    lines = []
    for command in commands:
        names = " ".join(f"--{option.name}" for option in command.options)
        lines += [f"{command.name})", f"    operands={values.of_operands(command)}",
                  f"    options='{names}'", "    values=("]
        for option in filter(lambda option: option.value, command.options):
            keys = [f"--{option.name}="] + option.spellings * (not option.is_value_optional)
            call = _call(option, command, commands)
            lines += [f"        [{key}]='{call}'" for key in keys]
        lines += ["    )", "    ;;"]
    return {"commands": " ".join(command.name for command in commands),
            "table": "\n    ".join(lines)}


def _zsh_specifications(option: Option, call: str) -> list[str]:
    def escape(text: str) -> str:
        return re.sub(r"([][:\\])", r"\\\1", text)

    prefix = "*" if "repeatable" in option.help or option.name == "push" else ""
    prefix = prefix or f"({' '.join(option.spellings)})"
    value = f":{escape(option.value)}:{{{escape(call)}}}" if option.value else ""
    if option.is_value_optional:
        return [f"{prefix}--{option.name}=-[{escape(option.help)}]:{value}"]
    joints = {f"-{option.letter}": "+", f"--{option.name}": "="}
    return [f"{prefix}{spelling}{joints[spelling] * bool(value)}[{escape(option.help)}]{value}"
            for spelling in option.spellings]


def zsh(commands: list[Command]) -> dict[str, str]:
    lines = []
    for command in commands:
        lines += [f"{command.name})", f"    operands={values.of_operands(command)}", "    specs=("]
        for option in command.options:
            specifications = _zsh_specifications(option, _call(option, command, commands))
            lines += [f"        {shlex.quote(text)}" for text in specifications]
        lines += ["    )", "    ;;"]
    summaries = (shlex.quote(f"{command.name}:{command.summary}") for command in commands)
    return {"commands": "\n        ".join(summaries), "table": "\n    ".join(lines)}


def _fish_option(option: Option, command: Command, commands: list[Command]) -> str:
    words = ["complete", "-c", "hotwick", "-n", f"_hotwick_takes_options {command.name}"]
    words += ["-s", option.letter] * bool(option.letter) + ["-l", option.name, "-d", option.help]
    if option.value:
        words += ["-f" if option.is_value_optional else "-x",
                  "-a", f"({_call(option, command, commands)})"]
    return shlex.join(words)


def fish(commands: list[Command]) -> dict[str, str]:
    lines = []
    for command in commands:
        lines.append(shlex.join(["complete", "-c", "hotwick", "-n", "_hotwick_needs_command",
                                 "-a", command.name, "-d", command.summary]))
        lines.append(f"complete -c hotwick -n '_hotwick_runs {command.name}' "
                     f"-a '(_hotwick_{values.of_operands(command)})'")
        lines += [_fish_option(option, command, commands) for option in command.options]
    return {"table": "\n".join(lines)}
