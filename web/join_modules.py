#!/usr/bin/env python3
"""join_modules.py ENTRY OUTPUT DEPFILE: joins ENTRY and its imports into one script.

An OUTPUT that ends in .html is the part of a page's head that holds the viewer: the script, every
style sheet in ENTRY's folder, and a policy that lets nothing else run or load.
"""

import base64
import hashlib
import re
import sys
from pathlib import Path

IMPORT = re.compile(r"""^import\s*\{([^}]*)\}\s*from\s*["'](\.[^"']+)["'];""", re.MULTILINE)
EXPORT = re.compile(r"^export ((?:async function|function\*?|const|class) (\w+))", re.MULTILINE)
OTHER_FORM = re.compile(r"^(?:import|export)\b.*", re.MULTILINE)
# Inside an element these would end it, or change how its end is found.
MARKUP = re.compile(r"</script|</style|<!--", re.IGNORECASE)


class Script:
    """Each module becomes a function that runs once, after those that it imports."""

    def __init__(self) -> None:
        self.text = ""
        self._modules: dict[Path, tuple[str, list[str]]] = {}
        self._open: set[Path] = set()

    def add(self, path: Path) -> str:
        """Returns the variable that holds the module's exports."""
        path = path.resolve()
        if path in self._modules:
            return self._modules[path][0]
        if path in self._open:
            sys.exit(f"{path}: its imports form a cycle")
        self._open.add(path)

        source = path.read_text(encoding="utf-8").replace("export {};", "")
        source = IMPORT.sub(lambda match: self._import(path, match[1], match[2]), source)
        exports = [match[2] for match in EXPORT.finditer(source)]
        source = EXPORT.sub(r"\1", source)
        if other := OTHER_FORM.search(source):
            sys.exit(f"{path}: cannot join this form: {other[0]}")

        variable = f"module{len(self._modules)}"
        self._modules[path] = (variable, exports)
        self.text += (f"// {path.name}\nconst {variable} = await (async () => {{\n{source}\n"
                      f"return {{{', '.join(exports)}}};\n}})();\n")
        return variable

    @property
    def paths(self) -> list[Path]:
        return list(self._modules)

    def _import(self, importer: Path, names: str, target: str) -> str:
        path = (importer.parent / target).resolve()
        variable = self.add(path)
        for name in re.findall(r"(\w+)(?:\s+as\s+\w+)?", names):
            if name not in self._modules[path][1]:
                sys.exit(f"{importer}: {target} does not export {name}")
        return f"const {{{names.replace(' as ', ': ')}}} = {variable};"


def write_for_svg(script: Script, output: Path) -> None:
    """An SVG can run no module, and holds its script in a CDATA section."""
    if "]]>" in script.text:
        sys.exit(f"{output}: an SVG cannot hold ]]>")
    output.write_text(f'(async () => {{\n"use strict";\n{script.text}}})();\n', encoding="utf-8")


def write_for_page(script: Script, folder: Path, output: Path) -> None:
    sheets = sorted(folder.rglob("*.css"), key=lambda path: (len(path.parts), path))
    style = "".join(path.read_text(encoding="utf-8") for path in sheets)
    if markup := MARKUP.search(script.text + style):
        sys.exit(f"{folder}: a page cannot hold {markup[0]}")

    digest = base64.b64encode(hashlib.sha256(script.text.encode()).digest()).decode()
    policy = (f"default-src 'none'; script-src 'sha256-{digest}'; style-src 'unsafe-inline'; "
              "img-src data:; base-uri 'none'; form-action 'none'")
    output.write_text(f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n'
                      '<link rel="icon" href="data:,">\n'
                      f'<style>\n{style}</style>\n<script type="module">{script.text}</script>\n',
                      encoding="utf-8")


def main(entry: Path, output: Path, depfile: Path) -> None:
    script = Script()
    script.add(entry)
    paths = script.paths
    if output.suffix == ".html":
        write_for_page(script, entry.parent, output)
        # Folders are listed too, so that a new style sheet is noticed.
        paths += [entry.parent, *sorted(entry.parent.rglob("*"))]
    else:
        write_for_svg(script, output)

    inputs = (str(path).replace(" ", "\\ ") for path in paths)
    depfile.write_text(f"{output}: {' '.join(inputs)}\n", encoding="utf-8")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
