#!/usr/bin/env bash
# A clone runs the demo, and what meson installs from it works once the clone is gone.
# shellcheck source=tests/clean_root/common.sh
. /check/common.sh

clone_and_run_demo
meson install -C build --quiet
./dev package
[ -z "$(git status --porcelain)" ] || fail "the clone changed: $(git status --porcelain)"

cd /
mv /root/hotwick /root/moved
expect_text /usr/local/bin/hotwick command -v hotwick
records_and_reports
