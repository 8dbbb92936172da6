/*
 * The name of code that several functions share after identical code folding: "audit [or] render".
 */
#pragma once

#include "object/symbols.h"
#include "symbol/name_cache.h"

/*
 * NULL unless functions with different demangled names were folded into `match`, which was found
 * at `address`. The cache owns the result.
 */
const char *folded_name(struct name_cache *cache, const struct symbols *symbols, uint64_t address,
                        const struct symbol_match *match);
