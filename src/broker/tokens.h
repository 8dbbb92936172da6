/*
 * A client must not learn kernel addresses, so it gets a *token*, a serial number, for each. BPF
 * numbers the addresses in samples in a map, which a process cannot add to atomically. This numbers
 * those of sleeping threads, in a range above BPF's. All zeros is empty.
 */
#pragma once

#include "base/table.h"
#include "base/vector.h"

struct tokens {
    struct table numbers; /* by address */
    VECTOR(uint64_t) addresses;
};

void tokens_deinit(struct tokens *tokens);

/* The address's token. Past the limit, all addresses get one token that has no name. */
uint64_t tokens_give(struct tokens *tokens, uint64_t address);
/* The address behind a number from this table or from the BPF map; 0 if it was never given out. */
uint64_t tokens_address(const struct tokens *tokens, int map_fd, uint32_t number);
