/*
 * A heap selection added up by site: an allocation's owner and its nearest callers, with their
 * source lines.
 */
#pragma once

#include "analysis/labels.h"
#include "analysis/selection.h"

enum {
    HEAP_SITE_DEPTH = 5
};

enum heap_site_amount {
    SITE_PEAK_BYTES,
    SITE_LIVE_BYTES,
    SITE_LIVE_COUNT,
    SITE_AMOUNT_COUNT,
};

struct heap_site {
    uint64_t amounts[SITE_AMOUNT_COUNT];
    /* Labels, from the owner outwards. 0 ends a shorter chain. */
    uint32_t chain[HEAP_SITE_DEPTH];
    uint32_t through; /* as in struct owner, but a label; 0 unless all its stacks agree */
    uint32_t thread;  /* a label; 0 if its stacks are in several threads */
};

struct heap_sites {
    struct labels labels;
    VECTOR(struct heap_site) list;
    bool has_several_threads; /* by name */
};

void heap_sites_init(struct heap_sites *sites, const struct selection *selection);
void heap_sites_deinit(struct heap_sites *sites);

/* Puts the largest first, and returns how many have any of that amount. */
size_t heap_sites_rank(struct heap_sites *sites, enum heap_site_amount amount);
