/*
 * Knows which blocks are live, and turns that into a profile's heap series. Calls come in the order
 * in which they happened. A `space` is one program's memory: it ends at exit or exec.
 */
#pragma once

#include "profile/profile.h"

/* Where a block was allocated. The fields are as in struct profile_sample. */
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
 * For realloc(). Its old block may go to another thread before it returns, so ledger_set_aside()
 * releases the block as the call begins. If the call fails, ledger_restore() makes it live again.
 * If `address` is not live, the block that the thread set aside before is kept.
 */
void ledger_set_aside(struct ledger *ledger, uint64_t time_ns, uint32_t space, uint32_t tid,
                      uint64_t address);
void ledger_restore(struct ledger *ledger, uint64_t time_ns, uint32_t space, uint32_t tid,
                    uint64_t address);

/* The most that a space has held in heap blocks. Mappings do not count. */
struct ledger_peaks {
    uint64_t bytes;
    uint64_t blocks;
};

struct ledger_peaks ledger_space_peaks(const struct ledger *ledger, uint32_t space);

/*
 * At an exit or exec. The space's live blocks stay unfreed, but no longer count towards the peak.
 */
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
