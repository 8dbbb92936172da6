/*
 * Tokens for the kernel addresses that pass through a worker. BPF counts its own in a map that a
 * process cannot add to atomically, so these have the numbers after those. All zeros is empty.
 */
#pragma once

#include "base/table.h"
#include "base/vector.h"

struct tokens {
    struct table numbers; /* by address */
    VECTOR(uint64_t) addresses;
};

void tokens_deinit(struct tokens *tokens);

/* Past the limit, the token that has no name. */
uint64_t tokens_give(struct tokens *tokens, uint64_t address);
/* Behind a number from here or from the BPF map; 0 if it was never given out. */
uint64_t tokens_address(const struct tokens *tokens, int map_fd, uint32_t number);
