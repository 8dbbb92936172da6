#!/usr/bin/env bash
# A clone runs both of the README's commands.
# shellcheck source=tests/clean_root/common.sh
. /check/common.sh

clone_and_run_demo
./dev test
