/*
 * The tables that pprof and OTLP have in common: strings, mappings, functions and locations. An
 * entry is added on first use, and only once. Entry 0 of each is empty.
 */
#pragma once

#include "base/buffer.h"
#include "profile/profile.h"

/* An executable segment at its ELF address, the kernel, or all JIT code. */
struct location_mapping {
    uint64_t start;
    uint64_t limit;
    uint64_t offset;
    uint32_t path;     /* in the table of strings */
    uint32_t build_id; /* this and the hash are in the profile's */
    uint64_t htl_hash; /* wide, since padding would keep equal entries apart */
};

struct location_function {
    uint32_t name;
    uint32_t file;
    uint32_t start_line;
};

struct location_line {
    uint32_t function;
    uint32_t line;
};

struct location {
    uint64_t address; /* 0 unless it lies in a file */
    uint32_t mapping;
    uint16_t kind; /* an enum frame_kind */
    uint16_t line_count;
    struct location_line lines[]; /* the innermost first */
};

struct locations {
    const struct profile *profile;
    struct intern strings;
    struct intern mappings;
    struct intern functions;
    struct intern entries;
    struct table of_frame;
    struct buffer scratch;
};

void locations_init(struct locations *locations, const struct profile *profile);
void locations_deinit(struct locations *locations);

/* Makes untrusted text printable, and so valid UTF-8, and cuts it if it is very long. */
uint32_t locations_string(struct locations *locations, const char *text);
uint32_t locations_of_frame(struct locations *locations, uint32_t frame);
/*
 * Appends the sample's locations as a packed list, the leaf first. A stack that is truncated, or
 * has more than `max_depth` frames, ends in one more location that says so.
 */
void locations_pack_stack(struct locations *locations, const struct profile_sample *sample,
                          size_t max_depth, struct buffer *out);

static inline const struct location_mapping *locations_mapping(const struct locations *locations,
                                                               uint32_t id)
{
    return (const void *)intern_bytes(&locations->mappings, id).data;
}

static inline const struct location_function *locations_function(const struct locations *locations,
                                                                 uint32_t id)
{
    return (const void *)intern_bytes(&locations->functions, id).data;
}

static inline const struct location *locations_entry(const struct locations *locations, uint32_t id)
{
    return (const void *)intern_bytes(&locations->entries, id).data;
}
