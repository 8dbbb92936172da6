#include "base/table.h"

enum {
    FIRST_CAPACITY = 16
};

static size_t home_of(const struct table *table, uint64_t key)
{
    /* The table's own address seeds the hash, so a file cannot be made to collide in it. */
    key = (key ^ (uintptr_t)table->entries) * 0x9e3779b97f4a7c15;
    key = (key ^ key >> 32) * 0xd6e8feb86659fd93;
    return (key ^ key >> 32) & (table->capacity - 1);
}

/* The key's entry, or the free one where it belongs. */
static struct table_entry *find(const struct table *table, uint64_t key)
{
    size_t index = home_of(table, key);
    while (table->entries[index].value && table->entries[index].key != key)
        index = (index + 1) & (table->capacity - 1);
    return &table->entries[index];
}

static void grow(struct table *table)
{
    struct table old = *table;
    size_t capacity = MAX(old.capacity * 2, FIRST_CAPACITY);
    table->entries = xcalloc(capacity, sizeof(*table->entries));
    table->capacity = capacity;
    table_for_each (entry, &old)
        *find(table, entry->key) = *entry;
    free(old.entries);
}

void table_deinit(struct table *table)
{
    free(table->entries);
    *table = (struct table){0};
}

uint64_t table_get(const struct table *table, uint64_t key)
{
    return table->count ? find(table, key)->value : 0;
}

void *table_get_pointer(const struct table *table, uint64_t key)
{
    return table->count ? find(table, key)->pointer : NULL;
}

void table_set(struct table *table, uint64_t key, uint64_t value)
{
    if ((table->count + 1) * 3 > table->capacity * 2)
        grow(table);

    struct table_entry *entry = find(table, key);
    table->count += !entry->value;
    entry->key = key;
    entry->value = value;
}

void table_set_pointer(struct table *table, uint64_t key, void *pointer)
{
    table_set(table, key, (uintptr_t)pointer);
}

void table_remove(struct table *table, uint64_t key)
{
    if (!table_get(table, key))
        return;

    /* Later entries of the same run move back, so that no search stops early at the hole. */
    size_t mask = table->capacity - 1;
    size_t hole = find(table, key) - table->entries;
    for (size_t next = (hole + 1) & mask; table->entries[next].value; next = (next + 1) & mask) {
        size_t home = home_of(table, table->entries[next].key);
        if (((next - home) & mask) >= ((next - hole) & mask)) {
            table->entries[hole] = table->entries[next];
            hole = next;
        }
    }
    table->entries[hole].value = 0;
    table->count--;
}

struct table_entry *table_next(const struct table *table, struct table_entry *entry)
{
    for (size_t index = entry ? entry - table->entries + 1 : 0; index < table->capacity; index++) {
        if (table->entries[index].value)
            return &table->entries[index];
    }
    return NULL;
}
