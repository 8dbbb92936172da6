/* Builds a profile for the importers of folded text and pprof, and enforces their size limits. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

enum {
    IMPORT_MAX_CALLS = 16000000, /* nodes of the call tree, inlined functions included */
    IMPORT_MAX_SAMPLES = 16000000,
    IMPORT_MAX_STACK_BYTES = 16 << 20, /* the names of one stack */
};

/* Set the profile, which has no stacks yet, and leave the rest zero. */
struct import_builder {
    struct profile *profile;
    VECTOR(uint32_t) first_children; /* for each stack */
    struct table other_children;     /* (parent, frame) → stack */
    struct table roots;              /* (thread, frame) → stack */
    uint64_t calls;
};

void import_builder_deinit(struct import_builder *builder);

/*
 * Returns the stack `parent` + `frame`, adding it if it is new. Threads share no stacks, so that
 * the limit on calls holds for a report's tree too.
 */
uint32_t import_stack(struct import_builder *builder, uint32_t thread, uint32_t parent,
                      uint32_t frame);
MUST_USE struct error *import_sample(struct import_builder *builder,
                                     const struct profile_sample *sample);

/* A new frame for code whose address is unknown. `module` is a string, and may be 0. */
uint32_t import_frame(struct profile *profile, enum frame_kind kind, uint32_t module,
                      const struct profile_name *names, size_t name_count);
/* For a sample whose stack began with PROFILE_TRUNCATED. */
void import_mark_truncated(struct profile *profile, struct profile_sample *sample);
