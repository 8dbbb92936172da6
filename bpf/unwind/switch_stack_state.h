/* The working memory of switch_stack.h. */
#pragma once

#include <stdint.h>

enum {
    SWITCH_STACK_COUNT = 32,
    SWITCH_STACK_WORDS = 256,
    SWITCH_STACK_FRAMES = 32,
    SWITCH_STACK_WITNESSES = 64,
};

/* A kernel stack, and the words that must be in their places for another to be the same. */
struct switch_stack {
    uint64_t frame_count;
    uint64_t witness_count;
    uint64_t frames[SWITCH_STACK_FRAMES];
    uint8_t witness_places[SWITCH_STACK_WITNESSES]; /* in words from sp */
    uint64_t witness_values[SWITCH_STACK_WITNESSES];
};

struct switch_stacks {
    /* A copy of the current thread's kernel stack. */
    uint64_t top;
    uint64_t pc;
    uint64_t key; /* never 0 */
    uint64_t words;
    uint64_t copy[SWITCH_STACK_WORDS];

    uint64_t oldest;
    uint64_t kept;
    uint64_t found; /* how many of an entry's frames have been met, in order */
    uint64_t keys[SWITCH_STACK_COUNT];
    struct switch_stack known[SWITCH_STACK_COUNT];
};
