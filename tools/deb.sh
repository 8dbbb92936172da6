# shellcheck shell=bash
# Packs a binary and what meson installs beside it as a Debian package. Sourced by package.sh.

debian=${root:?}/packaging/debian

# Nothing in the binary depends on the prefix, so only the other files are made again for /usr.
stage_files() {
    local log=$scratch/meson.log
    if ! { meson setup --prefix /usr "$scratch/build" "$root" &&
        ninja -C "$scratch/build" manual &&
        meson install -C "$scratch/build" --no-rebuild --tags data --destdir "$stage"; } >"$log"; then
        cat "$log" >&2
        return 1
    fi
    gzip -9n "$stage/usr/share/man/man1/hotwick.1"
    install -D -m 644 "$debian/lintian-overrides" "$stage/usr/share/lintian/overrides/hotwick"
}

# stage_binary FILE ARCHITECTURE
stage_binary() {
    local strip
    strip=$(dpkg-architecture --host-arch "$2" --query DEB_HOST_GNU_TYPE 2>/dev/null)-strip
    install -D "$1" "$stage/usr/bin/hotwick"
    "$strip" --remove-section .comment "$stage/usr/bin/hotwick"
}

# linked_packages ARCHITECTURE
linked_packages() (
    cd "$scratch" && mkdir debian && touch debian/control
    local options=() sysroot
    if [ "$1" != "$(dpkg --print-architecture)" ]; then
        # dpkg knows nothing of the sysroot, but a release has the same packages on each machine.
        sysroot=$("$root/dev" arm64 sysroot)
        { cat /var/lib/dpkg/info/*.shlibs && echo 'ld-linux-aarch64 1 libc6'; } >debian/shlibs.local
        options=("-l$sysroot/lib/aarch64-linux-gnu" "-l$sysroot/usr/lib/aarch64-linux-gnu")
    fi
    eval "$(dpkg-architecture --host-arch "$1" --print-set 2>/dev/null)"
    dpkg-shlibdeps -O "${options[@]}" "$stage/usr/bin/hotwick" 2>"$scratch/shlibdeps.log" |
        sed 's/^shlibs:Depends=//' || { cat "$scratch/shlibdeps.log" >&2 && false; }
)

# Prints a template with each @name@ replaced from `fields`.
fill() {
    local text name
    text=$(<"$debian/$1")
    for name in "${!fields[@]}"; do
        text=${text//"@$name@"/"${fields[$name]}"}
    done
    printf '%s\n' "$text"
}

stage_control() {
    fill copyright.in >"$stage/usr/share/doc/hotwick/copyright"
    fill changelog.in | gzip -9n >"$stage/usr/share/doc/hotwick/changelog.gz"
    fields[size]=$(du -sk --apparent-size "$stage" | cut -f 1)

    install -D -t "$stage/DEBIAN" "$debian"/{postinst,prerm,postrm}
    fill control.in >"$stage/DEBIAN/control"
    find "$stage/etc" -type f -printf '/etc/%P\n' | sort >"$stage/DEBIAN/conffiles"
    (cd "$stage" && find usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums)
}

# build_deb BINARY ARCHITECTURE [OUTPUT] sets `deb` to the package's path, and prints it.
build_deb() {
    umask 022
    scratch=$(mktemp -d -t hotwick-deb.XXXXXX)
    trap 'rm -rf "$scratch"' EXIT
    local stage=$scratch/stage
    stage_binary "$1" "$2"
    stage_files

    local -A fields=([architecture]=$2)
    fields[version]=$(meson introspect --projectinfo "$scratch/build" |
        python3 -c 'import json, sys; print(json.load(sys.stdin)["version"])')
    fields[maintainer]="${DEBFULLNAME:-the hotwick authors} <${DEBEMAIL:-hotwick@hotwick.invalid}>"
    fields[date]=$(date -R -u -d "@${SOURCE_DATE_EPOCH:-$(date +%s)}")
    fields[licence]=$(<"$root/LICENSE")
    fields[libraries]=$(linked_packages "$2")
    fields[libiberty]=$(dpkg-query -W -f '${source:Package} (= ${source:Version})' libiberty-dev)
    fields[libcxxabi]=$(dpkg-query -W -f '${source:Package} (= ${source:Version})' libc++abi-19-dev)
    fields[utf8proc]=$(dpkg-query -W -f '${source:Package} (= ${source:Version})' libutf8proc-dev)
    fields[utf8proc_licence]=$(</usr/share/doc/libutf8proc-dev/copyright)
    stage_control

    deb=$(realpath -m "${3:-$root/build/hotwick_${fields[version]}_$2.deb}")
    mkdir -p "$(dirname "$deb")"
    dpkg-deb --root-owner-group --build "$stage" "$deb" >/dev/null
    echo "$deb"
}
