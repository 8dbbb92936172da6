# shellcheck shell=bash
# A minimal Debian system in a scratch folder, for root. Sourced by package_check.sh.
#
# Every mount is made in a namespace that ends with its command. The folder is removed from outside
# those, where nothing is mounted in it.

# The Debian archives among this machine's sources, with the release itself first.
debian_sources() {
    # shellcheck disable=SC2016
    apt-get indextargets --format 'deb $(REPO_URI) $(RELEASE) main' \
        'Identifier: Packages' 'Origin: Debian' | sort -u -k 3,3
}

isolated() {
    unshare --mount --propagation private --pid --fork --kill-child --mount-proc "$@"
}

remove_clean_root() {
    if findmnt -rn -o TARGET | grep -F "$scratch"; then
        say "those are still mounted, so $scratch stays"
    else
        rm -rf --one-file-system "$scratch"
    fi
}

# make_clean_root [PACKAGE...] sets `scratch` and, inside it, `clean_root`. Both go at exit.
make_clean_root() {
    local sources release packages
    sources=$(debian_sources)
    if [ -z "$sources" ]; then
        say "apt has no lists from Debian's archive; on Debian, run apt-get update"
        return 1
    fi
    read -r _ _ release _ <<<"$sources"
    packages=$(IFS=, && echo "mount,$*")

    scratch=$(realpath "$(mktemp -d -t hotwick-root.XXXXXX)")
    clean_root=$scratch/root
    trap remove_clean_root EXIT
    apt-config dump | sed -n '/^Acquire::https\?::Proxy/Ip' >"$scratch/proxy.conf"

    say "making a clean root of Debian $release in $clean_root"
    isolated mmdebstrap --quiet --mode root --variant apt --include "$packages" \
        --aptopt "$scratch/proxy.conf" --dpkgopt force-unsafe-io --skip cleanup/apt/lists \
        "$release" "$clean_root" - <<<"$sources"
    cp /etc/hosts "$clean_root/etc/"
    # No package may start a service there.
    printf '#!/bin/sh\nexit 101\n' | install /dev/stdin "$clean_root/usr/sbin/policy-rc.d"
}

# With pivot_root, unlike chroot, the machine's files are gone and user namespaces still work.
enter_clean_root() {
    mount --bind "$1" "$1"
    cd "$1" || return
    mount -t proc proc proc
    mount --bind -o ro proc/sys proc/sys
    # A user namespace may mount its own /proc only if one with nothing on top of it exists.
    mkdir -p run/whole-proc
    mount -t proc proc run/whole-proc
    mount --rbind /sys sys
    mount -o remount,bind,ro sys
    mount -t devpts -o newinstance,ptmxmode=666 devpts dev/pts
    mount -t tmpfs tmpfs dev/shm
    ln -sf pts/ptmx dev/ptmx
    pivot_root . mnt
    hash -r
    umount --lazy /mnt

    local name proxies=()
    for name in http_proxy https_proxy no_proxy; do
        [ -z "${!name:-}" ] || proxies+=("$name=${!name}")
    done
    cd /root || return
    exec env -i HOME=/root LANG=C.UTF-8 DEBIAN_FRONTEND=noninteractive "${proxies[@]}" \
        PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin "${@:2}"
}

# in_clean_root COMMAND... runs as root, in /root. No process outlives it.
in_clean_root() {
    isolated bash -ec "$(declare -f enter_clean_root); enter_clean_root \"\$@\"" bash \
        "$clean_root" "$@" </dev/null
}
