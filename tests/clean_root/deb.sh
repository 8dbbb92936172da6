#!/usr/bin/env bash
# The package installs, works, keeps edited settings, and goes without a trace.
# shellcheck source=tests/clean_root/common.sh
. /check/common.sh

traces() {
    find / -xdev -path /check -prune -o -iname '*hotwick*' -print
}

apt-get install -y -qq --no-install-recommends /check/hotwick.deb >/dev/null
expect_text hotwick: getent group hotwick
[ -z "$(find /etc/systemd -name 'hotwick*')" ] || fail "a unit is enabled"

records_and_reports
# Each loads a library only now, and would say that it is missing.
said=$(DEBUGINFOD_URLS=file:///nowhere hotwick record -- "${BUSY_PROGRAM[@]}" 2>&1)
[[ $said != *'cannot be loaded'* ]] || fail "$said"
# Without a network, the push reaches nobody.
unshare --net hotwick agent --push otlp=http://127.0.0.1:4318 --flush-timeout 100ms -F 999 \
    -o pushed.hwk -- "${BUSY_PROGRAM[@]}" || true
expect_text Perl_runops_standard hotwick report pushed.hwk -f folded
rm -r "$PWD"
cd /

echo '# edited' >>/etc/hotwick/agent.env
dpkg --install /check/hotwick.deb >/dev/null
dpkg --remove hotwick >/dev/null
[ ! -e /usr/bin/hotwick ] || fail "the binary is left"
expect_text '# edited' cat /etc/hotwick/agent.env

dpkg --purge hotwick >/dev/null
[ -z "$(traces)" ] || fail "purging left $(traces)"
