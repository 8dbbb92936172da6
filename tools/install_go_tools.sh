# shellcheck shell=bash
# Builds the programs that read hotwick's pprof and OTLP output in tests. Sourced by ./dev.

# Go's own cache makes both steps quick after the first time.
install_go_tools() {
    [ -x "${cache:?}/collector" ] ||
        say "building pprof and the OpenTelemetry Collector's receiver in $cache"
    go tool -n pprof >/dev/null || do_without "go has no pprof"
    (cd "${root:?}/tests/collector" && go build -buildvcs=false -o "$cache/collector" .) >&2 ||
        do_without "the Collector's receiver could not be built; it needs Go 1.26"
}
