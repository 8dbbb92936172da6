#!/usr/bin/env bash
# Prints the Debian packages that hold the libraries which a program links to.
set -euo pipefail

objdump -p "$1" | awk -v folder="*/$(uname -m)-linux-gnu/" '$1 == "NEEDED" { print folder $2 }' |
    xargs dpkg-query --search | cut -d : -f 1 | sort -u
