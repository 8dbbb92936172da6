/* Advice on making each JIT runtime write its function names, for `record` and for reports. */
#pragma once

/* For a runtime that is not known. */
#define JIT_ADVICE_GENERAL "have the runtime write a perf map or a jitdump"

/*
 * The advice for the runtime whose program or library is at `path`; NULL if it is no known runtime.
 */
const char *jit_advice_for_file(const char *path);
