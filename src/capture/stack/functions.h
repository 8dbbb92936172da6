/* The functions of language runtimes, as their walkers sent them, by key. All zeros is empty. */
#pragma once

#include "bpf/abi.h"
#include "profile/profile.h"
#include "runtime/runtime.h"

struct functions {
    struct table recent;
    struct table older;
    size_t recent_bytes;
    uint64_t epoch;      /* how often functions_age() has forgotten some */
    struct intern names; /* pairs of the profile's strings; an id is a frame's `object` */
};

void functions_deinit(struct functions *functions);
void functions_add_piece(struct functions *functions, const struct bpf_code_record *record);

/*
 * If `max_bytes` have gathered, forgets those from before the last time and returns true. The
 * walkers must then change their keys, so that they send again what is still in use.
 */
bool functions_age(struct functions *functions, size_t max_bytes);
/* For a profile that has been started anew. */
void functions_forget_frames(struct functions *functions);

enum function_result {
    FUNCTION_SHOWN,
    FUNCTION_HIDDEN,
    FUNCTION_BAD,
};

/* The profile's frame, with its name, for an entry that is a frame. */
enum function_result functions_frame(struct functions *functions, struct profile *profile,
                                     const struct runtime *runtime,
                                     const struct runtime_entry *entry, uint32_t *frame);
