/* The page's processes, threads, entries and samples (see columns.h), from one profile or two. */
#pragma once

#include "format/html/stacks.h"

/* The samples of one series, which lie together. */
struct html_run {
    size_t start;
    size_t end;
    bool has_time;
};

struct html_samples {
    json_t *page;
    struct html_stacks stacks;
    bool is_diff; /* threads then match by name, since their ids differ between the sides */
    bool has_internals;
    uint64_t last_time_ns;

    struct intern processes;
    struct intern threads;
    struct intern entries;
    size_t count;
    uint32_t previous_node;
    uint64_t previous_time_us;
};

/* Sets the page's "processes" and "threads", which grow as samples are added. */
void html_samples_init(struct html_samples *samples, json_t *page, struct html_columns *columns,
                       bool is_diff);
void html_samples_deinit(struct html_samples *samples);

/*
 * Adds what the selection's filter keeps: of every series, or in a diff of those that the selection
 * shows. Returns a run for each series, which the caller frees.
 */
struct html_run *html_samples_add(struct html_samples *samples, const struct selection *selection);
