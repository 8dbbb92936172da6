/*
 * Makes and names the frames of JIT code. What lies at an address changes, so unlike a file's
 * frames these depend on the sample's moment, and the work is done on the profile's thread, in
 * short steps.
 */
#pragma once

#include "base/warnings.h"
#include "object/jit_files.h"
#include "profile/profile.h"

struct jit_namer *jit_namer_new(struct profile *profile, struct warnings *warnings);
void jit_namer_free(struct jit_namer *namer);

/* The frame for a sample at `time_ns`. Keeps `files` until it has the last reference. */
uint32_t jit_namer_frame(struct jit_namer *namer, struct jit_files *files, uint64_t address,
                         uint64_t time_ns);

/*
 * Reads what the files have gained, names new frames, and frees the state of programs that have
 * ended. Call it a few times a second.
 */
void jit_namer_update(struct jit_namer *namer);
/* Reads all files to their ends, and gives all frames their final names. */
void jit_namer_finish(struct jit_namer *namer);
/* Whether an index has grown enough that jit_namer_forget_frames() should prune it. */
bool jit_namer_is_bloated(const struct jit_namer *namer);
/*
 * Call it before the profile is compacted. Names all frames with what is known now, forgets their
 * ids, and prunes code that was overwritten.
 */
void jit_namer_forget_frames(struct jit_namer *namer);
