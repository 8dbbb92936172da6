/* The ledger's sums: by site, at the peak and over time. It knows no addresses. */
#pragma once

#include "capture/heap/ledger.h"

/* A sampled block stands for a fractional number of blocks, so counts are in fixed point. */
enum {
    ONE_BLOCK = 1 << 16
};

/* What a block adds to its site. */
struct charge {
    uint64_t bytes;
    uint64_t count; /* in parts of ONE_BLOCK */
    uint32_t account;
};

struct accounts {
    struct profile *profile;
    uint32_t first_series;
    struct intern sites;         /* gives the index in `list` */
    VECTOR(struct account) list; /* one for each site */
    VECTOR(uint32_t) unsettled;  /* accounts that the next flush has to look at */

    uint64_t held_bytes; /* by processes that still run */
    uint64_t peak_bytes;
    uint64_t peak_serial; /* counts the new peaks */

    /* The stretch of time that the timeline does not show yet. */
    bool has_stretch;
    uint64_t stretch_end_ns;
    struct profile_heap_point highest;
    struct profile_heap_point latest;
};

void accounts_init(struct accounts *accounts, struct profile *profile);
void accounts_deinit(struct accounts *accounts);

/* Counts an allocation, which is not live yet. */
struct charge accounts_allocate(struct accounts *accounts, uint64_t time_ns,
                                const struct ledger_block *block, const struct ledger_site *site);
void accounts_hold(struct accounts *accounts, uint64_t time_ns, const struct charge *charge);
void accounts_release(struct accounts *accounts, uint64_t time_ns, const struct charge *charge);
/* For a block whose process has ended: it stays unfreed, but no longer counts as held. */
void accounts_abandon(struct accounts *accounts, uint64_t time_ns, const struct charge *charge);

void accounts_flush(struct accounts *accounts, uint64_t time_ns);
struct ledger_totals accounts_totals(const struct accounts *accounts);

/* The bytes that a block of this size and weight stands for. */
uint64_t accounts_weigh(uint64_t size, double weight);
