# shellcheck shell=bash
# Installs what the Python tests and benchmarks need beyond Debian's packages. Sourced by ./dev.

install_conda_pythons() {
    local name specification prefix
    while read -r name specification; do
        case $name in '' | '#'*) continue ;; esac
        prefix=${cache:?}/python/$name
        [ ! -x "$prefix/bin/python3" ] || continue
        if ! command -v micromamba >/dev/null; then
            do_without "micromamba is not on PATH, so conda-forge's Pythons are not installed"
            return
        fi

        say "installing Python $name from conda-forge in $prefix"
        rm -rf "$prefix"
        if ! micromamba create --yes --quiet --prefix "$prefix" --override-channels \
            --channel conda-forge "$specification" </dev/null >&2; then
            rm -rf "$prefix"
            do_without "micromamba could not install $specification"
        fi
    done <"${root:?}/tools/packages/pythons.conda"
}

# install_from_pypi PROGRAM VERSION
install_from_pypi() {
    local venv=$cache/$1
    [ ! -x "$venv/bin/$1" ] || return 0

    say "installing $1 from PyPI in $venv"
    if ! { "${python:?}" -m venv --clear "$venv" &&
        "$venv/bin/pip" install --quiet --only-binary :all: "$1==$2"; } >&2; then
        do_without "$1 could not be installed"
    fi
}

install_py_spy() {
    install_from_pypi py-spy 0.4.4
}
