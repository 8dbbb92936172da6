#!/bin/sh
# install_settings.sh SOURCE MODE PATH: install_data() would overwrite an administrator's edits.
set -eu
path=${DESTDIR:-}$3

if [ -e "$path" ]; then
    echo "Keeping $path"
else
    echo "Installing $1 to $path"
    install -D -m "$2" "$1" "$path"
fi
