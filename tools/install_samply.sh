# shellcheck shell=bash
# Installs samply, whose converter is a peer in the benchmark. Sourced by ./dev.

install_samply() {
    local prefix=${cache:?}/samply
    [ ! -x "$prefix/bin/samply" ] || return 0

    say "installing samply from conda-forge in $prefix"
    rm -rf "$prefix"
    micromamba create --yes --quiet --prefix "$prefix" --override-channels \
        --channel conda-forge samply=0.13.1 </dev/null >&2 ||
        do_without "samply could not be installed; it needs micromamba on PATH"
}
