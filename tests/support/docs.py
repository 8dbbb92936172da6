"""The README and the pages under docs/: their commands, links and headings."""

import re

from support.host import REPOSITORY

PAGES = {str(path.relative_to(REPOSITORY)): path
         for path in [REPOSITORY / "README.md", *REPOSITORY.glob("docs/**/*.md")]}


def commands(page):
    """The indented lines that run hotwick, without prompts, `sudo` and comments."""
    text = PAGES[page].read_text().replace("\\\n", "")
    lines = re.findall(r"^ {4}(?:\w+\$ )?(\S.*?)(?: +# .*)?$", text, re.MULTILINE)
    lines = [re.sub(r"(^|\| |&& )sudo ", r"\1", " ".join(line.split())) for line in lines]
    return [line for line in lines if re.search(r"(^|\| |&& )hotwick [a-z]", line)]


def links(path):
    """(file, anchor) for each relative link."""
    targets = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", path.read_text())
    return [((path.parent / file).resolve() if file else path, anchor) for file, anchor in targets]


def anchors(path):
    headings = re.findall(r"^#+ (.*)$", path.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}
