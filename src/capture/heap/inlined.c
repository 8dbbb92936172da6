#include "capture/heap/inlined.h"

#include "base/clones.h"
#include "capture/heap/allocator_names.h"
#include "object/jumps.h"
#include "object/symbols_table.h"

/* Parts of names, since a build may add a prefix or mangle them. */
static const char *const slow_paths[] = {"je_malloc_default", "_mi_malloc_generic", NULL};
static const char *const own_marks[] = {"je_", "mi_", "imalloc", "newImpl", "fallback_impl", NULL};

static bool contains_any(struct bytes name, const char *const *parts)
{
    for (; name.size && *parts; parts++) {
        if (memmem(name.data, name.size, *parts, strlen(*parts)))
            return true;
    }
    return false;
}

static bool is_slow_path(struct bytes name)
{
    return contains_any(name, slow_paths);
}

static bool is_allocators_own(struct bytes name)
{
    return contains_any(name, own_marks) || allocator_tag(symbol_name_uncloned(name));
}

static void collect(const struct symbol_table *table, bool (*is_wanted)(struct bytes name),
                    struct table *addresses)
{
    struct symbol symbol;
    for (uint32_t i = 0; symbol_table_next_function(table, &i, &symbol);) {
        if (is_wanted(symbol_table_name_head(table, &symbol)))
            table_set(addresses, symbol.address, true);
    }
}

struct bytes inlined_allocator_find(const struct object *object)
{
    struct symbol_table table;
    error_free(symbol_table_init(&table, object, SYMBOL_TABLE_STATIC)); /* then it is empty */

    AUTO_TABLE struct table targets = {0};
    collect(&table, is_slow_path, &targets);
    if (!targets.count)
        return (struct bytes){0};

    AUTO_TABLE struct table skipped = {0};
    collect(&table, is_allocators_own, &skipped);

    /* The symbols of a damaged table could all cover the same code. */
    uint64_t budget = object->image.size;
    struct symbol symbol;
    for (uint32_t i = 0; symbol_table_next_function(&table, &i, &symbol);) {
        if (table_get(&skipped, symbol.address))
            continue;
        table_set(&skipped, symbol.address, true);

        struct bytes code = bytes_slice(object_bytes_at(object, symbol.address), 0, symbol.size);
        if (__builtin_sub_overflow(budget, code.size, &budget))
            break;
        if (jumps_reach_any(code, symbol.address, &targets))
            return symbol_name_uncloned(symbol_table_name_head(&table, &symbol));
    }
    return (struct bytes){0};
}
