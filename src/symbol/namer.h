/*
 * Gives a profile's native and kernel frames their names. The work runs on the pool, so that
 * it can go on beside a recording; the names enter the profile when the pool's owner collects its
 * jobs. Each object's symbols, and the kernel's, are read once, and only when a frame needs them.
 */
#pragma once

#include "base/pool.h"
#include "base/warnings.h"
#include "object/object.h"
#include "profile/transfer.h"
#include "symbol/source.h"

enum {
    NAMER_PATIENCES_UNTIL_STALE = 10
};

struct namer_options {
    struct profile *profile;
    struct pool *pool;
    struct warnings *warnings;
    const char *kallsyms_path;        /* NULL for /proc/kallsyms; must outlive the namer */
    struct kernel_names kernel_names; /* if it has `find`, in place of kallsyms */
    bool is_frugal;                   /* a file's pages leave resident memory after each batch */
    bool skips_packed_dwarf; /* compressed DWARF, which has to be inflated in memory, is not read */
    bool no_symbols;         /* for native frames, find only the functions' starts */
};

struct namer *namer_new(const struct namer_options *options);
/* Waits for the namer's jobs. */
void namer_free(struct namer *namer);

/*
 * Gives the file for the profile's object `id`, and retains it. That object's frames are not named
 * before this call. A file known only by its stamp (see object.h) is hashed along with its first
 * names.
 */
void namer_add_object(struct namer *namer, uint32_t id, struct object *object);
/* Releases the file once the frames that the profile has now are named. It may be added again. */
void namer_drop_object(struct namer *namer, uint32_t id);

/* Starts naming the frames that are new since the last call. Never waits; cheap if none are. */
void namer_update(struct namer *namer);
/*
 * Kernel frames cannot be named afterwards, so they must not wait behind slow files: if no worker
 * has taken them yet, they get a thread of their own.
 */
void namer_hurry(struct namer *namer);
bool namer_is_busy_with_kernel(const struct namer *namer);
/* Whether a naming job that started after `since_ns` is unfinished. */
bool namer_is_busy(const struct namer *namer, uint64_t since_ns);
/*
 * Frees caches; call it periodically. A file's DWARF is freed once it was unused for `patience`
 * calls in a row, and in any case every `patience` * NAMER_PATIENCES_UNTIL_STALE calls.
 */
void namer_rest(struct namer *namer, uint32_t patience);
/*
 * Call it after the profile was compacted. Loaded symbols stay, and unnamed frames are queued
 * again.
 */
void namer_compact(struct namer *namer, struct transfer *transfer);
/* Names all that is left, and waits for it. */
void namer_finish(struct namer *namer);
