#!/usr/bin/env python3
"""generate.py TEMPLATE HELP OUTPUT [NAME=VALUE...]: fills in each @name@ of a template."""

import re
import sys
from pathlib import Path

import completions
import help_text
import man_page

FILLERS = {"hotwick.1.in": man_page.sections, "bash.in": completions.bash,
           "zsh.in": completions.zsh, "fish.in": completions.fish}


def main() -> None:
    template, help_copy, output = map(Path, sys.argv[1:4])
    settings = dict(setting.split("=", 1) for setting in sys.argv[4:])
    # Only the man page names the version and folders.
    texts = {name: man_page.escape(value) for name, value in settings.items()}
    texts |= FILLERS[template.name](help_text.parse(help_copy.read_text(encoding="utf-8")))

    text = template.read_text(encoding="utf-8")
    output.write_text(re.sub(r"@(\w+)@", lambda match: texts[match[1]], text), encoding="utf-8")


if __name__ == "__main__":
    main()
