#!/usr/bin/env bash
# package_check.sh CHECK [DEB]: sets up a clean Debian root, and runs a script of tests/clean_root
# in it. Start it through `./dev package --check`.
set -euo pipefail

root=$(dirname "$(dirname "$(readlink -f "$0")")")
# shellcheck source=tools/install.sh
. "$root/tools/install.sh"
# shellcheck source=tools/clean_root.sh
. "$root/tools/clean_root.sh"

# prepare [PACKAGE...]
prepare() {
    make_clean_root "$@"
    cp -r "$root/tests/clean_root" "$clean_root/check"
}

check_deb() {
    prepare
    cp "$1" "$clean_root/check/hotwick.deb"
    in_clean_root /check/deb.sh
}

# with_repository SCRIPT
with_repository() {
    prepare git
    # Like Debian's container images, it starts without package lists.
    find "$clean_root/var/lib/apt/lists" -type f -delete
    git init --quiet --bare --initial-branch main "$clean_root/srv/hotwick.git"
    git -C "$root" -c "safe.directory=$root" bundle create --quiet "$scratch/bundle" HEAD
    git -C "$clean_root/srv/hotwick.git" fetch --quiet "$scratch/bundle" HEAD:main
    in_clean_root "$1"
}

check_clone() {
    with_repository /check/clone.sh
}

check_test() {
    with_repository /check/test.sh
}

# The units sample the whole machine, so systemd is started only in the guest.
check_services() {
    prepare systemd dbus
    cp "$1" "$clean_root/check/hotwick.deb"
    # The guest has no network, so the dependencies are fetched here.
    in_clean_root sh -ec 'apt-get install -y -qq --no-install-recommends /check/hotwick.deb
        dpkg --purge hotwick; groupdel hotwick; apt-get clean' >/dev/null
    rm -r "$clean_root/usr/sbin/policy-rc.d" "$clean_root/var/lib/apt/lists"
    tar -c -f "$scratch/root.tar" -C "$clean_root" --exclude ./usr/share/locale .
    /usr/bin/python3 "$root/tests/guest.py" --timeout 600 --file "$scratch/root.tar" -- \
        "archive=$scratch/root.tar; $(<"$root/tests/clean_root/boot.sh")"
}

"check_$1" "${2:-}"
