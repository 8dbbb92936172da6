/* Intervals that may overlap, each with a number, and the search for those that hold a point. */
#pragma once

#include <stdint.h>

#include "base/vector.h"

struct dwarf_span {
    uint64_t start;
    uint64_t end;
    uint64_t value;
    size_t earlier; /* 1 + the position of the last span that is open at `start`, or 0 */
};

/* All zeros is empty. */
struct dwarf_spans {
    VECTOR(struct dwarf_span) all;
};

static inline void dwarf_spans_add(struct dwarf_spans *spans, uint64_t start, uint64_t end,
                                   uint64_t value)
{
    if (start < end)
        vector_push(&spans->all, (struct dwarf_span){.start = start, .end = end, .value = value});
}

/* Call it after adding and before searching. */
void dwarf_spans_sort(struct dwarf_spans *spans);
/* Of the spans that hold `point`, the one with the lowest or the highest value; or NULL. */
const struct dwarf_span *dwarf_spans_lowest(const struct dwarf_spans *spans, uint64_t point);
const struct dwarf_span *dwarf_spans_highest(const struct dwarf_spans *spans, uint64_t point);
