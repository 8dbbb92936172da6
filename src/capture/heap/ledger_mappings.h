/*
 * The live mappings of one address space. Unlike blocks, they can be freed in part. All zeros is
 * empty.
 */
#pragma once

#include "capture/heap/ledger_accounts.h"

struct live_mappings {
    void *tree; /* for tsearch() */
};

void live_mappings_deinit(struct live_mappings *mappings);

/* It replaces whatever it overlaps. */
void live_mappings_add(struct live_mappings *mappings, struct accounts *accounts, uint64_t time_ns,
                       const struct ledger_block *block, const struct charge *charge);
/* A hole in the middle of a mapping leaves two. */
void live_mappings_remove(struct live_mappings *mappings, struct accounts *accounts,
                          uint64_t time_ns, uint64_t start, uint64_t size);
void live_mappings_abandon(struct live_mappings *mappings, struct accounts *accounts,
                           uint64_t time_ns);
