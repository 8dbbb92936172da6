#include "symbol/name_cache.h"

void name_cache_deinit(struct name_cache *cache)
{
    table_deinit(&cache->by_symbol);
    table_deinit(&cache->folded);
    intern_deinit(&cache->names);
}

const char *name_cache_get(struct name_cache *cache, uint64_t key, struct bytes symbol,
                           const char *suffix)
{
    uint64_t known = table_get(&cache->by_symbol, key);
    if (known)
        return intern_string(&cache->names, known - 1);

    if (!cache->demangler)
        cache->demangler = demangler_new();
    AUTO_BUFFER struct buffer text = {0};
    demangle(cache->demangler, symbol, &text);
    buffer_text(&text, suffix);

    uint32_t id = intern_add(&cache->names, text.data, text.size);
    table_set(&cache->by_symbol, key, (uint64_t)id + 1);
    return intern_string(&cache->names, id);
}

const char *name_cache_symbol(struct name_cache *cache, struct bytes symbol, bool is_stub)
{
    uint64_t key = (uint64_t)(uintptr_t)symbol.data << 1 | is_stub;
    return symbol.size ? name_cache_get(cache, key, symbol, is_stub ? "@plt" : "") : NULL;
}

void name_cache_end_batch(struct name_cache *cache)
{
    demangler_free(TAKE(cache->demangler));
}
