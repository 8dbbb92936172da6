#!/usr/bin/env python3
"""bundle.py ESBUILD ENTRY OUTPUT DEPFILE: wraps esbuild's bundle of ENTRY for an SVG or a page.

An OUTPUT that ends in .html is the part of a page's head that holds the viewer: the script, the
style sheet of the same name, and a policy that lets nothing else run or load.
"""

import base64
import hashlib
import re
import subprocess
import sys
from pathlib import Path

WEB = Path(__file__).resolve().parent
# These would end an HTML element or an SVG's CDATA section, or change how its end is found.
MARKUP = re.compile(r"</script|</style|<!--|]]>", re.IGNORECASE)


def bundle(esbuild: str, entry: Path, *options: str) -> str:
    text = subprocess.check_output([esbuild, "--bundle", "--target=es2022", *options,
                                    entry.resolve()], cwd=WEB, encoding="utf-8")
    if markup := MARKUP.search(text):
        sys.exit(f"{entry}: a page or an SVG cannot hold {markup[0]}")
    return text


def page_head(script: str, style: str) -> str:
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = (f"default-src 'none'; script-src 'sha256-{digest}'; style-src 'unsafe-inline'; "
              "img-src data:; base-uri 'none'; form-action 'none'")
    return (f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n'
            '<link rel="icon" href="data:,">\n'
            f'<style>\n{style}</style>\n<script type="module">{script}</script>\n')


def main(esbuild: str, entry: Path, output: Path, depfile: Path) -> None:
    text = bundle(esbuild, entry, "--format=iife", '--banner:js="use strict";')
    if output.suffix == ".html":
        text = page_head(text, bundle(esbuild, entry.with_suffix(".css")))
    output.write_text(text, encoding="utf-8")

    inputs = (str(path).replace(" ", "\\ ") for path in WEB.rglob("*.*"))
    depfile.write_text(f"{output}: {' '.join(inputs)}\n", encoding="utf-8")


if __name__ == "__main__":
    main(sys.argv[1], *map(Path, sys.argv[2:]))
