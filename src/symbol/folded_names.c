#include "symbol/folded_names.h"

#define NOT_FOLDED ""

/* A large program has thousands of functions that only return a constant. */
enum {
    MAX_LISTED_NAMES = 16
};

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static const char *join_names(struct name_cache *cache, const symbol_name_list *symbols)
{
    /* The cache has one copy of each text, so a constructor's variants come out as one pointer. */
    AUTO_VECTOR VECTOR(const char *) names = {0};
    AUTO_TABLE struct table seen = {0};
    size_t examined = 0;
    for (; examined < symbols->count && names.count < MAX_LISTED_NAMES; examined++) {
        const char *name = name_cache_symbol(cache, symbols->items[examined], false);
        if (!table_get(&seen, (uintptr_t)name))
            vector_push(&names, name);
        table_set(&seen, (uintptr_t)name, true);
    }
    if (names.count < 2)
        return NOT_FOLDED;

    vector_sort(&names, compare_names);
    AUTO_BUFFER struct buffer text = {0};
    vector_for_each (name, &names)
        buffer_format(&text, "%s%s", text.size ? " [or] " : "", *name);
    if (examined < symbols->count)
        buffer_text(&text, " [or] [others]");
    return intern_string(&cache->names, intern_add(&cache->names, text.data, text.size));
}

const char *folded_name(struct name_cache *cache, const struct symbols *symbols, uint64_t address,
                        const struct symbol_match *match)
{
    const char *name = table_get_pointer(&cache->folded, match->start);
    if (!name) {
        AUTO_VECTOR symbol_name_list names = {0};
        vector_push(&names, match->name);
        symbols_find_folded(symbols, address, &names);
        name = join_names(cache, &names);
        table_set_pointer(&cache->folded, match->start, (void *)name);
    }
    return *name ? name : NULL;
}
