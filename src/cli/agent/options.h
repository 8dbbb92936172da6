/* The command line of `hotwick agent`, and the stores that it and the environment describe. */
#pragma once

#include "cli/agent/metrics_address.h"
#include "cli/record_options.h"
#include "push/store.h"

typedef VECTOR(const char *) word_list;

struct agent_options {
    struct record_options record; /* its output is NULL without -o */
    uint64_t interval_ns;
    uint64_t flush_timeout_ns;
    struct metrics_address metrics; /* its host is NULL without --metrics */
    struct resource_options resource;
    VECTOR(struct store) stores;
    bool helped;

    /* As they were given; agent_stores_settle() makes `stores` of them. */
    word_list pushes;
    word_list headers;
    word_list header_files;
    word_list files[STORE_FILES];
    uint64_t timeout_ns; /* 0 if it was not given */
    uint64_t queue_bytes;
    bool no_gzip;
    bool shows_replies;

    /* What the members above borrow. */
    VECTOR(char *) texts;
    char **arguments;
};

/* Wipes what may be secret from `argv`, which every user can read. Deinit after a failure too. */
MUST_USE struct error *agent_options_parse(struct agent_options *options, int argc, char **argv);
void agent_options_deinit(struct agent_options *options);

/* Takes over `text`, which then lives as long as the options. */
char *agent_options_keep(struct agent_options *options, char *text);
