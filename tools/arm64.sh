# shellcheck shell=bash
# `./dev arm64`: builds and tests for arm64 on an x86-64 machine, under emulation. Sourced by ./dev.

# shellcheck source=tools/arm64_sysroot.sh
. "${root:?}/tools/arm64_sysroot.sh"

# The architected algorithm for pointer authentication, and SVE, are very slow to emulate.
qemu_cpu=$(<"$root/tools/arm64_cpu.txt")

cross_file() {
    local compiler="'aarch64-linux-gnu-gcc', '--sysroot=$sysroot'"
    ! command -v ccache >/dev/null || compiler="'ccache', $compiler"
    cat <<END
[binaries]
c = [$compiler]
ar = 'aarch64-linux-gnu-ar'
strip = 'aarch64-linux-gnu-strip'
pkgconfig = 'pkg-config'
exe_wrapper = ['qemu-aarch64', '-cpu', '$qemu_cpu', '-L', '$sysroot']

[built-in options]
c_link_args = ['-Wl,-rpath-link,$sysroot/lib/aarch64-linux-gnu:$sysroot/usr/lib/aarch64-linux-gnu']

[properties]
sys_root = '$sysroot'
pkg_config_libdir = '$sysroot/usr/lib/aarch64-linux-gnu/pkgconfig'

[host_machine]
system = 'linux'
cpu_family = 'aarch64'
cpu = 'aarch64'
endian = 'little'
END
}

# Ubuntu keeps arm64 in another archive, and has no cloud kernel of Debian's.
arm64_is_available() {
    [ "$(uname -m)" = x86_64 ] && command -v aarch64-linux-gnu-gcc >/dev/null &&
        command -v apt-get >/dev/null && install_sysroot
}

arm64_configure() {
    install_packages build arm64
    install_sysroot
    mkdir -p "$root/build-arm64"
    [ -f "$root/build-arm64/cross.ini" ] || cross_file >"$root/build-arm64/cross.ini"
    configure build-arm64 --cross-file "$root/build-arm64/cross.ini"
}

# arm64_build [TARGET...]
arm64_build() {
    ninja -C "$root/build-arm64" "$@" >&2
}

command_arm64() {
    arm64_configure
    case ${1:-} in
    build) arm64_build "${@:2}" ;;
    test) unit_tests build-arm64 "${@:2}" ;;
    run) qemu-aarch64 -cpu "$qemu_cpu" -L "$sysroot" "${@:2}" ;;
    guest) arm64_build hotwick && "${python:?}" "$root/tests/guest.py" --arm64 "${@:2}" ;;
    sysroot) echo "$sysroot" ;;
    *)
        say "arm64 takes build, test, run, guest or sysroot"
        return 2
        ;;
    esac
}
