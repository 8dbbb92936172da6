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
    bool no_symbols;         /* of native frames, find only where their functions start */
};

struct namer *namer_new(const struct namer_options *options);
/* Waits for the namer's jobs. */
void namer_free(struct namer *namer);

/*
 * Says which file is the profile's object `id`, and retains it. Its frames wait until then. A file
 * that is known only by its stamp gets its content hash together with its first names.
 */
void namer_add_object(struct namer *namer, uint32_t id, struct object *object);
/* Lets go of the file once the frames that the profile has now are named. It may be added again. */
void namer_drop_object(struct namer *namer, uint32_t id);

/* Starts naming the frames that are new since the last call. Never waits; cheap if none are. */
void namer_update(struct namer *namer);
/*
 * Kernel frames cannot be named afterwards, so they must not wait behind slow files: if no worker
 * has taken them yet, they get a thread of their own.
 */
void namer_hurry(struct namer *namer);
bool namer_is_busy_with_kernel(const struct namer *namer);
/* Whether names are still to come from a source that began its present work after `since_ns`. */
bool namer_is_busy(const struct namer *namer, uint64_t since_ns);
/*
 * Gives back caches, and the DWARF of the files that `patience` calls in a row found unused. A file
 * in constant use loses it after NAMER_PATIENCES_UNTIL_STALE times as many, or all would gather.
 */
void namer_rest(struct namer *namer, uint32_t patience);
/* The profile has been started anew. Symbols that were read stay, and unnamed frames are asked for
 * again. */
void namer_compact(struct namer *namer, struct transfer *transfer);
/* Names all that is left, and waits for it. */
void namer_finish(struct namer *namer);
