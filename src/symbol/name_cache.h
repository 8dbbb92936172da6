/* Demangled names by function, so that each function is demangled once. All zeros is empty. */
#pragma once

#include "base/intern.h"
#include "symbol/demangle.h"

struct name_cache {
    struct table by_symbol;
    struct table folded; /* a function's address → what folded_name() found */
    struct intern names;
    struct demangler *demangler; /* during a batch */
};

/* Leaves it empty. */
void name_cache_deinit(struct name_cache *cache);

/*
 * The demangled `symbol` followed by `suffix`; it lives as long as the cache. `key` must identify
 * that pair. Call name_cache_end_batch() before another thread uses the cache.
 */
const char *name_cache_get(struct name_cache *cache, uint64_t key, struct bytes symbol,
                           const char *suffix);
/* The same, keyed by the pointer in `symbol`, whose bytes must not move. NULL if it is empty. */
const char *name_cache_symbol(struct name_cache *cache, struct bytes symbol, bool is_stub);
void name_cache_end_batch(struct name_cache *cache);
