# shellcheck shell=bash
# Builds the programs that read hotwick's pprof and OTLP output in tests. Sourced by ./dev.

# Go's own cache makes both steps quick after the first time.
install_go_tools() {
    go tool -n pprof >/dev/null || do_without "go has no pprof"
    if ! has_version 1.26 go version; then
        do_without "the OpenTelemetry Collector needs Go 1.26 or later, so its tests are skipped"
        return
    fi

    [ -x "${cache:?}/collector" ] || say "building the OpenTelemetry Collector's receiver in $cache"
    go build -C "${root:?}/tests/collector" -buildvcs=false -gcflags='all=-N -l -dwarf=false' \
        -ldflags=-w -o "$cache/collector" . >&2 ||
        do_without "the Collector's receiver could not be built"
}
