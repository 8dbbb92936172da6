#!/usr/bin/env bash
# Builds the targets in tests/fuzz with libFuzzer, ASan and UBSan, and runs them.
set -euo pipefail

root=$(dirname "$(dirname "$(readlink -f "$0")")")
folder=$root/build-fuzz
seeds=$root/tests/fuzz/corpus
program=$folder/tests/fuzz/fuzz-parser

usage() {
    cat <<'END'
usage: ./dev fuzz [--seconds N] [--jobs N] [--list] [PARSER...]

Fuzzes each parser, or those named, and exits with 1 if an input crashes one, leaks, or takes more
than 5 s or 512 MB at once. The corpus grows in build-fuzz/corpus, so a later run goes on from there.

  --seconds N   CPU time for each parser (default: 600)
  --jobs N      how many to run at a time (default: one for each CPU)
  --list        name the parsers
END
}

refuse() {
    echo "./dev fuzz: $1" >&2
    exit 2
}

list_parsers() {
    basename --multiple "$seeds"/*/
}

build() {
    [ -f "$folder/build.ninja" ] ||
        CC=clang meson setup "$folder" "$root" -Db_sanitize=address,undefined -Db_lundef=false \
            -Ddebug=false -Doptimization=2 -Dwerror=false \
            -Dc_args='-gline-tables-only -fsanitize=fuzzer-no-link -fno-sanitize-recover=all'
    ninja -C "$folder" tests/fuzz/fuzz-parser
}

seconds=600 jobs=$(nproc) parsers=()
while [ $# -gt 0 ]; do
    case $1 in
    --seconds=* | --jobs=*) set -- "$1" "${1%%=*}" "${1#*=}" "${@:2}" ;;
    --seconds | --jobs)
        [[ ${2:-} =~ ^[1-9][0-9]*$ ]] || refuse "$1 takes a whole number above 0"
        declare "${1#--}=$2"
        shift
        ;;
    --list) list_parsers && exit ;;
    -h | --help) usage && exit ;;
    -*) refuse "there is no option $1; see --help" ;;
    *)
        grep -qxF -- "$1" <(list_parsers) || refuse "there is no parser '$1'; --list names them"
        parsers+=("$1")
        ;;
    esac
    shift
done
[ ${#parsers[@]} -gt 0 ] || mapfile -t parsers < <(list_parsers)

build >&2
row='%-10s %11s %11s %8s %9s\n'
# shellcheck disable=SC2059
printf "$row" parser 'CPU seconds' runs edges findings
status=0
while read -r parser used runs edges findings; do
    # shellcheck disable=SC2059
    printf "$row" "$parser" "$used" "$runs" "$edges" "$findings"
    [ "$findings" = 0 ] || status=1
done < <(printf '%s\n' "${parsers[@]}" | sort -u |
    xargs -n 1 -P "$jobs" "$root/tools/fuzz_one.sh" "$program" "$seeds" "$folder" "$seconds")
wait $! || status=1

[ "$status" = 0 ] || cat >&2 <<'END'

Each finding is in build-fuzz/findings, beside its log. To repeat one:
  build-fuzz/tests/fuzz/fuzz-parser --parser=PARSER FILE
END
exit "$status"
