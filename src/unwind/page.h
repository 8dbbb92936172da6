/*
 * The unwind table of 16 kB of a file, and the search in it. For BPF and user space.
 *
 * A row takes two bytes: the low byte of the offset from which it holds, and the index of one of
 * the page's distinct rules. `first_row` supplies the rest of the offset. Row 0 is at offset 0.
 */
#pragma once

#include "unwind/rule.h"

enum {
    UNWIND_PAGE_BITS = 14,
    UNWIND_PAGE_BYTES = 1 << UNWIND_PAGE_BITS,
    UNWIND_BUCKET_BITS = 8,
    UNWIND_BUCKETS = UNWIND_PAGE_BYTES >> UNWIND_BUCKET_BITS,
    UNWIND_PAGE_MAX_RULES = 256,
    /* No search reads further than this from a page's start, whatever the page holds. */
    UNWIND_PAGE_REACH = 72 * 1024,
};

struct unwind_page_row {
    uint8_t low_byte;
    uint8_t rule;
};

struct unwind_page {
    uint16_t size;     /* in bytes, a multiple of 8 */
    uint16_t rules_at; /* the offset of the rules, also a multiple of 8 */
    uint16_t first_row[UNWIND_BUCKETS + 1];
    struct unwind_page_row rows[];
};

/*
 * `value` if a <= b, else 0, for numbers below 2^63. A branch here would double the paths that the
 * verifier explores at each step of a binary search.
 */
UNWIND_INLINE uint64_t unwind_if_at_most(uint64_t a, uint64_t b, uint64_t value)
{
    int64_t difference = (int64_t)(b - a);
    __asm__("" : "+r"(difference));
    return value & ~(uint64_t)(difference >> 63);
}

UNWIND_INLINE union unwind_rule unwind_page_find(const struct unwind_page *page, uint64_t offset)
{
    uint64_t bucket = (offset >> UNWIND_BUCKET_BITS) % UNWIND_BUCKETS;
    uint64_t low_byte = offset % (1 << UNWIND_BUCKET_BITS);

    /* Read now, the commonest rules arrive from memory together with the rows. */
    const union unwind_rule *rules = (const void *)((const char *)page + (page->rules_at & 0xfff8));
    (void)*(const volatile uint64_t *)rules;

    /* The row before the bucket's first holds until that one starts. */
    uint64_t row = (uint64_t)page->first_row[bucket] - 1;
    uint64_t count = page->first_row[bucket + 1] - row;
    for (int step = 0; step <= UNWIND_BUCKET_BITS && count > 1; step++) {
        uint64_t half = count / 2;
        row += unwind_if_at_most(page->rows[(row + half) % UNWIND_PAGE_BYTES].low_byte, low_byte,
                                 half);
        count -= half;
    }
    return rules[page->rows[row % UNWIND_PAGE_BYTES].rule];
}

/*
 * The rule to follow at `offset`. UNWIND_FRAME_AT_CALLS marks code that sets up a frame pointer.
 * That is valid at each call, but not in a function's first and last instructions, so there is no
 * rule for a frame that was interrupted.
 */
UNWIND_INLINE union unwind_rule unwind_page_rule(const struct unwind_page *page, uint64_t offset,
                                                 bool after_call)
{
    union unwind_rule rule = unwind_page_find(page, offset);
    if (rule.kind == UNWIND_FRAME_AT_CALLS)
        rule = (union unwind_rule){.kind = after_call ? UNWIND_FRAME_POINTER : UNWIND_NO_RULE};
    return rule;
}
