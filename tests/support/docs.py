"""The README and the pages under docs/: their commands, links, headings and paths."""

import re

from support.host import REPOSITORY

PAGES = {str(path.relative_to(REPOSITORY)): path
         for path in [REPOSITORY / "README.md", *REPOSITORY.glob("docs/**/*.md")]}

SOURCE_FOLDERS = ("bench", "bpf", "packaging", "preload", "src", "tests", "tools", "web")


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


def source_files():
    return [REPOSITORY / "dev",
            *(path for folder in SOURCE_FOLDERS for path in (REPOSITORY / folder).rglob("*")
              if path.is_file() and {"__pycache__", "node_modules"}.isdisjoint(path.parts))]


def named_sources(path):
    """A glob for each source file or folder that a page names. Capitals are placeholders."""
    text = path.read_text()
    whole = re.findall(rf"(?<![\w/.-])(?:{'|'.join(SOURCE_FOLDERS)})/[\w/.*-]*", text)
    short = re.findall(r"`([\w/]+\.[ch]|test_\w+\.py)`", text)
    globs = {name.rstrip("./") for name in whole}
    globs |= {f"*/{name}" for name in short if name not in whole}
    return {re.sub(r"[A-Z]{2,}", "*", glob) for glob in globs}


def named_pages(path):
    """(page, anchor) for each page that a comment, message or installed file names."""
    names = re.findall(r"(?:\bdocs|@docdir@|doc/hotwick)/([\w/-]+\.md)(?:#([\w-]+))?",
                       path.read_text(errors="replace"))
    return [(REPOSITORY / "docs" / page, anchor) for page, anchor in names]
