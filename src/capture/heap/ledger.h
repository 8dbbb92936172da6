/*
 * Knows which blocks are live, and turns that into a profile's heap series. Calls come in the order
 * in which they happened. A `space` is one program's memory: it ends at exit or exec.
 */
#pragma once

#include "profile/profile.h"

/* Who allocated; all as in struct profile_sample. */
struct ledger_site {
    uint32_t thread;
    uint32_t stack;
    uint32_t stop_reason;
};

struct ledger_block {
    uint32_t space;
    uint64_t address;
    uint64_t size;
    double weight;   /* how many blocks it stands for; 1 unless it was sampled */
    bool is_mapping; /* parts of it can be unmapped */
};

/* Adds the series of the event "heap". */
struct ledger *ledger_new(struct profile *profile);
void ledger_free(struct ledger *ledger);

/* Times count from the recording's start. A block still live at that address was freed unseen. */
void ledger_allocate(struct ledger *ledger, uint64_t time_ns, const struct ledger_block *block,
                     const struct ledger_site *site);
/* An unknown address is ignored: the block may be older than the recording, or freed twice. */
void ledger_release(struct ledger *ledger, uint64_t time_ns, uint32_t space, uint64_t address);
void ledger_unmap(struct ledger *ledger, uint64_t time_ns, uint32_t space, uint64_t start,
                  uint64_t size);

/*
 * realloc() may give its old block to another thread before it returns, so that is released as it
 * begins. If it then fails, ledger_restore() makes the block live again as it was. Setting aside
 * an address that is not live keeps what the thread set aside before.
 */
void ledger_set_aside(struct ledger *ledger, uint64_t time_ns, uint32_t space, uint32_t tid,
                      uint64_t address);
void ledger_restore(struct ledger *ledger, uint64_t time_ns, uint32_t space, uint32_t tid,
                    uint64_t address);

/* The most that a space has held in blocks, which mappings are not. */
struct ledger_peaks {
    uint64_t bytes;
    uint64_t blocks;
};

struct ledger_peaks ledger_space_peaks(const struct ledger *ledger, uint32_t space);

/* What is live there was never freed, and no longer counts towards the peak. */
void ledger_end_space(struct ledger *ledger, uint64_t time_ns, uint32_t space);

/*
 * Adds what has changed since the last time to the profile: allocations, and each site's part of
 * the peak and of what is live. It is called a few times a second.
 */
void ledger_flush(struct ledger *ledger, uint64_t time_ns);
/* The same, for the last time. */
void ledger_finish(struct ledger *ledger, uint64_t time_ns);

struct ledger_totals {
    uint64_t allocations;
    uint64_t allocated_bytes;
    uint64_t peak_bytes;
    uint64_t live_bytes; /* these two include what ended spaces never freed */
    uint64_t live_count;
};

/* As a report would add them up. It takes a pass over the sites. */
struct ledger_totals ledger_totals(const struct ledger *ledger);
