#!/usr/bin/env bash
# fuzz_one.sh PROGRAM SEEDS WORK SECONDS PARSER
#
# Fuzzes one parser until it has used that much CPU time or finds something. Prints the parser, its
# CPU seconds, runs, covered edges and findings. WORK keeps the corpus, the log and the findings.
set -euo pipefail

program=$1 seeds=$2 work=$3 seconds=$4 parser=$5
log=$work/logs/$parser.log
mkdir -p "$work/corpus/$parser" "$work/findings" "$work/logs" "$work/tmp"

findings=0
TIMEFORMAT='%0U %0S'
times=$({
    time TMPDIR=$work/tmp UBSAN_OPTIONS=print_stacktrace=1 \
        "$program" "--parser=$parser" "--seconds=$seconds" -max_len=16384 -close_fd_mask=3 \
        -malloc_limit_mb=512 -report_slow_units=1200 -print_final_stats=1 \
        "-artifact_prefix=$work/findings/$parser-" "$work/corpus/$parser" "$seeds/$parser" \
        >"$log" 2>&1
} 2>&1) || findings=1

if [ "$findings" = 1 ]; then
    input=$(sed -n 's/.*Test unit written to //p' "$log")
    cp "$log" "${input:-$work/findings/$parser}.log"
fi
runs=$(sed -n 's/^stat::number_of_executed_units: *//p' "$log")
edges=$(sed -n 's/^#.* cov: \([0-9]*\) .*/\1/p' "$log" | tail -n 1)
echo "$parser $((${times% *} + ${times#* })) ${runs:-0} ${edges:-0} $findings"
