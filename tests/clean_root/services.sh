#!/usr/bin/env bash
# Under systemd, in the guest: nothing starts unasked, each unit does its job, and removal ends it.
# shellcheck source=tests/clean_root/common.sh
. /check/common.sh
trap 'journalctl --no-pager -o cat -u "hotwick-*"' EXIT

WAIT_S=150

wait_until() {
    local deadline=$((SECONDS + WAIT_S))
    until "$@"; do
        ((SECONDS < deadline)) || fail "timed out waiting until $*"
        sleep 1
    done
}

expect_no_unit_runs() {
    [ -z "$(systemctl list-units --no-legend --state active 'hotwick*')" ] || fail "a unit runs"
}

as() {
    setpriv --reuid "$1" --regid "$1" --init-groups "${@:2}"
}

check_broker() {
    useradd --groups hotwick member
    useradd stranger
    systemctl enable --now hotwick-broker.socket
    local broker=(--broker /run/hotwick/broker.sock)
    as member hotwick record "${broker[@]}" -F 99 -e cpu -e offcpu -- "${BUSY_PROGRAM[@]}"
    expect_text ';main;perl_run;Perl_runops_standard' hotwick report -f folded
    as member hotwick record "${broker[@]}" -e tracepoint:syscalls:sys_enter_write -- perl -e 'print 1'
    expect_text ';perl_destruct;' hotwick report -f folded
    as member hotwick heap "${broker[@]}" -- perl -e '@list = 1 .. 100'
    expect_text Perl_safesysmalloc hotwick report --metric alloc_bytes
    ! as stranger hotwick record "${broker[@]}" -o refused.hwk -- true || fail "a stranger got in"
}

has_burst() {
    compgen -G '/var/lib/hotwick/stall-*.hwk' >/dev/null &&
        hotwick report /var/lib/hotwick/stall-*.hwk -f folded >burst.folded &&
        grep -q ';main;perl_run;.*' burst.folded
}

check_watch() {
    systemctl enable --now hotwick-watch
    for _ in 1 2 3 4; do
        systemd-run --quiet --uid member --slice busy perl -e '1 while 1'
    done
    wait_until has_burst
    systemctl stop busy.slice
}

check_agent() {
    # A store that keeps the first line of a request.
    # shellcheck disable=SC2016
    perl -MIO::Socket::INET -e 'print scalar readline
        IO::Socket::INET->new(LocalAddr => "127.0.0.1:4318", Listen => 1)->accept' >request &
    systemctl enable --now hotwick-agent
    wait_until grep -q '^POST /v1development/profiles' request
}

cd "$(mktemp -d)"
chmod 777 .
dpkg --install /check/hotwick.deb
expect_no_unit_runs

check_broker
check_watch
check_agent
! grep -E 'not implemented|not permitted' <(journalctl -u 'hotwick-*') ||
    fail "a unit's sandbox refused something"

before=$(systemctl show --property MainPID hotwick-agent)
dpkg --install /check/hotwick.deb
systemctl is-active hotwick-agent
[ "$(systemctl show --property MainPID hotwick-agent)" != "$before" ] || fail "no restart at upgrade"

dpkg --purge hotwick
expect_no_unit_runs
[ -z "$(find /etc /run -name 'hotwick*' -not -path '/run/systemd/*')" ] || fail "purging left files"
