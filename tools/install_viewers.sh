# shellcheck shell=bash
# Installs speedscope, the Firefox Profiler's command line and inferno. Sourced by ./dev.

install_npm_viewers() {
    local folder=${cache:?}/viewers list=${root:?}/tools/viewers
    ! cmp -s "$list/package-lock.json" "$folder/installed.json" || return 0

    say "installing speedscope and the Firefox Profiler's command line from npm in $folder"
    mkdir -p "$folder"
    cp "$list/package.json" "$list/package-lock.json" "$folder"
    if npm ci --prefix "$folder" --ignore-scripts --no-audit --no-fund --loglevel error >&2; then
        cp "$list/package-lock.json" "$folder/installed.json"
    else
        do_without "npm could not install them"
    fi
}

# install_inferno [dev]. The benchmarks time a release build; tests take the one that compiles sooner.
# Its threads serve only its other programs.
install_inferno() {
    local profile=${1:-release}
    local folder=${cache:?}/inferno-$profile
    [ ! -x "$folder/bin/inferno-flamegraph" ] || return 0

    if ! has_version 1.71 cargo --version; then
        do_without "inferno needs cargo 1.71 or later, so what compares with it is skipped"
        return
    fi

    say "building inferno in $folder"
    CARGO_PROFILE_DEV_DEBUG=false nice -n 19 cargo install inferno --version 0.12.8 --locked \
        --quiet --root "$folder" --profile "$profile" \
        --no-default-features --features cli --bin inferno-flamegraph >&2 ||
        do_without "inferno could not be built"
}
