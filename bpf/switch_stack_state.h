/* The working memory of switch_stack.h. */
#pragma once

#include <stdint.h>

enum {
    SWITCH_STACK_BITS = 5,
    SWITCH_STACK_WORDS = 256,
    SWITCH_STACK_FRAMES = 32,
    SWITCH_STACK_WITNESSES = 64,
};

/* A kernel stack, and the words that must be in their places for another to be the same. */
struct switch_stack {
    uint64_t pc;
    uint32_t words; /* 0 if the entry is empty */
    uint16_t frame_count;
    uint16_t witness_count;
    uint64_t frames[SWITCH_STACK_FRAMES];
    uint64_t witness_values[SWITCH_STACK_WITNESSES];
    uint8_t witness_places[SWITCH_STACK_WITNESSES];
};

struct switch_stacks {
    uint64_t top;
    uint64_t pc;
    uint64_t words;
    uint64_t slot;
    uint64_t filter; /* a bit for each of the new stack's frames */
    uint64_t found;  /* how many of them have been met, in order */
    uint64_t copy[SWITCH_STACK_WORDS];
    struct switch_stack known[1 << SWITCH_STACK_BITS];
};
