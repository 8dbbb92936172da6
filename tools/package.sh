#!/usr/bin/env bash
# Builds the Debian package, and starts the checks of it. Start it through `./dev package`.
set -euo pipefail

root=$(dirname "$(dirname "$(readlink -f "$0")")")
# shellcheck source=tools/install.sh
. "$root/tools/install.sh"
# shellcheck source=tools/deb.sh
. "$root/tools/deb.sh"

usage() {
    cat <<'END'
usage: ./dev package [--arch arm64] [--binary FILE] [--output FILE] [--check[=CHECK,...]]

Builds build/hotwick_VERSION_ARCH.deb, and prints its path.

  --arch arm64     cross-compile
  --binary FILE    pack this binary, and build none
  --output FILE    write the package there
  --check          run the checks deb and clone, each in a clean Debian root; needs root

Checks:
  deb        apt installs the package, which records and reports, and purges it
  clone      a clone of the last commit runs ./dev demo, and meson installs it
  test       a clone of the last commit runs ./dev demo and ./dev test
  services   systemd runs the package's units, in the guest
END
}

wrong_usage() {
    say "$*; see ./dev package --help"
    exit 2
}

parse_options() {
    local words
    words=$(getopt -n dev -o h -l arch:,binary:,output:,check::,help -- "$@") || exit 2
    eval "set -- $words"
    while [ "$1" != -- ]; do
        case $1 in
        --arch) architecture=$2 ;;
        --binary) binary=$2 ;;
        --output) output=$2 ;;
        --check) IFS=, read -r -a checks <<<"${2:-deb,clone}" ;;
        *) usage && exit ;;
        esac
        shift 2
    done
    [ $# = 1 ] || wrong_usage "package takes no '$2'"

    local check
    for check in "${checks[@]}"; do
        [[ $check =~ ^(deb|clone|test|services)$ ]] || wrong_usage "there is no check '$check'"
        [ "$architecture" = "$native" ] || wrong_usage "only a package for $native can be checked"
    done
}

build_binary() {
    if [ "$architecture" = "$native" ]; then
        "$root/dev" build
        binary=$root/build/hotwick
    else
        "$root/dev" arm64 build hotwick
        binary=$root/build-arm64/hotwick
    fi
}

if ! command -v dpkg-deb >/dev/null; then
    say "a Debian package needs dpkg; on this system, use: meson install -C build"
    exit 1
fi
native=$(dpkg --print-architecture)
architecture=$native binary='' output='' checks=()
parse_options "$@"
[[ $architecture == "$native" || $architecture == arm64 ]] ||
    wrong_usage "cannot build for '$architecture' here"

# The checks of a clone build for themselves.
if [[ ${#checks[@]} == 0 || ${checks[*]} =~ deb|services ]]; then
    [ -n "$binary" ] || build_binary
    build_deb "$binary" "$architecture" "$output"
fi

[ ${#checks[@]} = 0 ] || install_packages clean-root
for check in "${checks[@]}"; do
    [ "$check" != services ] || "$root/dev" guest -- true
    as_root "$root/tools/package_check.sh" "$check" "${deb:-}" >&2
    say "the check '$check' passed"
done
