#!/bin/sh
# Compiles C++ and C, and runs long and short Python programs, until it is killed.
set -eu
here=$(dirname "$0")
while :; do
    g++ -O2 -c "$here/templates.cpp" -o /dev/null
    for source in "$here"/*.c; do
        clang -O2 -w -c "$source" -o /dev/null
        python3 -c 'import argparse, json'
    done
    python3 -c '
import ast, pathlib
for path in sorted(pathlib.Path(ast.__file__).parent.glob("*.py"))[:100]:
    ast.unparse(ast.parse(path.read_bytes()))'
done
