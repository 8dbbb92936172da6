/* perf's generic hardware, cache and software counters, under perf's names. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

enum {
    COUNTER_NAME_SIZE = 32
};

struct named_counter {
    char name[COUNTER_NAME_SIZE];
    uint32_t perf_type;
    uint64_t perf_config;
    const char *description;
};

typedef VECTOR(struct named_counter) named_counter_list;

/* Appends all of them, whether this machine has them or not. An alias has an entry of its own. */
void counters_known(named_counter_list *counters);

/* 0 if this user can sample the counter here; else the kernel's errno. */
int counter_try(uint32_t perf_type, uint64_t perf_config);
