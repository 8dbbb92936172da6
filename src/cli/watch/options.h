/* The command line of `hotwick watch`. */
#pragma once

#include "cli/record_options.h"
#include "profile/pressure.h"

#define WATCH_NO_THRESHOLD (-1.0)

struct watch_options {
    struct record_options record;
    double thresholds[PRESSURE_RESOURCE_COUNT]; /* percent, or WATCH_NO_THRESHOLD */
    uint64_t before_ns;
    uint32_t before_frequency_hz;
    uint64_t cooldown_ns;
    /* Each of these is 0 for no limit. */
    uint64_t count;
    uint64_t keep;
    uint64_t max_bytes;
};

/* With `*helped`, there is nothing more to do. Deinit after a failure too. */
MUST_USE struct error *watch_options_parse(struct watch_options *options, int argc, char **argv,
                                           bool *helped);
void watch_options_deinit(struct watch_options *options);

/*
 * Makes options for one of the watch's recordings, with a target and a list of events of their own.
 * That list starts empty, and only borrows what its events point to.
 */
void watch_options_derive(const struct watch_options *options, struct record_options *derived);
void watch_options_free_derived(struct record_options *derived);
/* "the machine" or "cgroup PATH". The caller frees it. */
char *watch_options_describe_scope(const struct watch_options *options);
