/* The command line of `hotwick watch`. */
#pragma once

#include "cli/record_options.h"
#include "session/watch/settings.h"

struct watch_options {
    struct record_options record;
    struct watch_settings settings;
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
