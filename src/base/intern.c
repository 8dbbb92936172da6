#include "base/intern.h"

#include <xxhash.h>

enum {
    BLOCK_SIZE = 32 * 1024,
    ALIGNMENT = 8
};

void intern_deinit(struct intern *intern)
{
    vector_for_each (block, &intern->blocks)
        free(*block);
    vector_deinit(&intern->blocks);
    vector_deinit(&intern->entries);
    table_deinit(&intern->ids);
    *intern = (struct intern){0};
}

/* Returns the id + 1, or 0 with `hash` set to the key under which the bytes belong. */
static uint64_t search(const struct intern *intern, const void *bytes, size_t size, uint64_t *hash)
{
    /* Without a seed that changes from run to run, names can be made to collide. */
    for (*hash = XXH3_64bits_withSeed(bytes, size, (uintptr_t)search);; ++*hash) {
        uint64_t found = table_get(&intern->ids, *hash);
        if (!found)
            return 0;

        struct bytes entry = intern->entries.items[found - 1];
        if (entry.size == size && (!size || !memcmp(entry.data, bytes, size)))
            return found;
    }
}

static const uint8_t *keep(struct intern *intern, const void *bytes, size_t size)
{
    size_t padded = (size + ALIGNMENT) & ~(size_t)(ALIGNMENT - 1);
    if (padded > intern->spare_size) {
        intern->spare = xmalloc(MAX(padded, BLOCK_SIZE));
        intern->spare_size = MAX(padded, BLOCK_SIZE);
        vector_push(&intern->blocks, intern->spare);
    }

    uint8_t *copy = intern->spare;
    intern->spare += padded;
    intern->spare_size -= padded;
    if (size)
        memcpy(copy, bytes, size);
    copy[size] = 0;
    return copy;
}

uint32_t intern_add(struct intern *intern, const void *bytes, size_t size)
{
    uint64_t hash;
    uint64_t found = search(intern, bytes, size, &hash);
    if (found)
        return found - 1;

    vector_push(&intern->entries, (struct bytes){keep(intern, bytes, size), size});
    table_set(&intern->ids, hash, intern->entries.count);
    return intern->entries.count - 1;
}

bool intern_find(const struct intern *intern, const void *bytes, size_t size, uint32_t *id)
{
    uint64_t hash;
    uint64_t found = search(intern, bytes, size, &hash);
    *id = found - 1;
    return found;
}
