/* Tries what recording needs without sampling anything. An error says how to make it work. */
#pragma once

#include "base/error.h"

struct error *self_test_perf_engine(void);
struct error *self_test_bpf_engine(void);
struct error *self_test_kernel_frames(void);
struct error *self_test_whole_machine(void);
