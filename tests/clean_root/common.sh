# shellcheck shell=bash
# What the scripts that run in a clean Debian root share.
set -euo pipefail

fail() {
    echo "check failed: $*" >&2
    exit 1
}

# expect_text TEXT COMMAND...
expect_text() {
    local printed
    printed=$("${@:2}") || fail "${*:2} exited with $?"
    [[ $printed == *"$1"* ]] || fail "${*:2} did not print '$1', but: $printed"
}

# Every Debian system has Perl, stripped and built without frame pointers.
BUSY_PROGRAM=(perl -e '1 until (times)[0] > 0.3')

records_and_reports() {
    cd "$(mktemp -d)"
    hotwick record -- "${BUSY_PROGRAM[@]}"
    expect_text '__libc_start_main;' hotwick report -f folded
    expect_text ';main;perl_run;Perl_runops_standard' hotwick report -f folded
    expect_text '"engine": "bpf"' hotwick info --json
    hotwick report -n 5
    hotwick report -o page.html
    expect_text '</html>' cat page.html
    hotwick heap --sample 4k -- perl -e '@list = 1 .. 100000'
    expect_text 'Perl_safesysmalloc' hotwick report --metric alloc_bytes
}

clone_and_run_demo() {
    git clone --quiet file:///srv/hotwick.git /root/hotwick
    cd /root/hotwick
    ./dev demo
    expect_text cc1plus build/hotwick report build/demo.hwk -f folded
    expect_text '</html>' cat build/demo.html
}
