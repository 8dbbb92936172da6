#include "object/symbol_lookup.h"

#include <elf.h>

enum {
    /* Real chains hold a handful of symbols; a damaged one may loop. */
    MAX_CHAIN_LENGTH = 4096,
    GNU_HASH_SEED = 5381,
    GNU_HASH_FACTOR = 33,
};

struct query {
    const char *name;
    size_t name_size; /* with the NUL */
    bool is_64_bit;
    struct bytes symbols;
    struct bytes names;
};

static size_t entry_size(const struct query *query)
{
    return query->is_64_bit ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
}

static bool matches(const struct query *query, uint64_t index, struct symbol_place *place)
{
    struct cursor cursor = cursor_at(query->symbols, index * entry_size(query));
    Elf64_Sym symbol;
    if (query->is_64_bit) {
        cursor_read(&cursor, &symbol, sizeof(symbol));
    } else {
        Elf32_Sym narrow;
        cursor_read(&cursor, &narrow, sizeof(narrow));
        symbol = (Elf64_Sym){.st_name = narrow.st_name,
                             .st_shndx = narrow.st_shndx,
                             .st_value = narrow.st_value,
                             .st_size = narrow.st_size};
    }

    struct bytes name = bytes_slice(query->names, symbol.st_name, query->name_size);
    if (symbol.st_shndx == SHN_UNDEF || !name.data ||
        memcmp(name.data, query->name, name.size) != 0)
        return false;

    *place = (struct symbol_place){symbol.st_value, symbol.st_size};
    return true;
}

static uint32_t word_at(struct bytes words, uint64_t index)
{
    struct cursor cursor = cursor_at(words, index * sizeof(uint32_t));
    return cursor_u32(&cursor);
}

static bool search_gnu_hash(const struct query *query, struct bytes table,
                            struct symbol_place *place)
{
    uint32_t hash = GNU_HASH_SEED;
    for (const char *at = query->name; *at; at++)
        hash = hash * GNU_HASH_FACTOR + (uint8_t)*at;

    struct cursor cursor = cursor_over(table);
    uint64_t bucket_count = cursor_u32(&cursor);
    uint64_t first_hashed = cursor_u32(&cursor);
    uint64_t filter_words = cursor_u32(&cursor);
    cursor_skip(&cursor, sizeof(uint32_t)); /* the filter's shift */
    cursor_skip(&cursor, filter_words * (query->is_64_bit ? sizeof(uint64_t) : sizeof(uint32_t)));
    struct bytes buckets = cursor_bytes(&cursor, bucket_count * sizeof(uint32_t));
    struct bytes chains = cursor_bytes(&cursor, cursor_left(&cursor));
    uint64_t first = bucket_count ? word_at(buckets, hash % bucket_count) : STN_UNDEF;
    if (first == STN_UNDEF || first < first_hashed)
        return false;

    /* A chain holds its symbols' hashes, with the lowest bit set in the last. */
    for (uint64_t index = first; index < first + MAX_CHAIN_LENGTH; index++) {
        uint32_t link = word_at(chains, index - first_hashed);
        if ((link | 1) == (hash | 1) && matches(query, index, place))
            return true;
        if (link & 1)
            break;
    }
    return false;
}

static bool search_sysv_hash(const struct query *query, struct bytes table,
                             struct symbol_place *place)
{
    uint32_t hash = 0;
    for (const char *at = query->name; *at; at++) {
        hash = (hash << 4) + (uint8_t)*at;
        hash = (hash ^ ((hash >> 24) & 0xf0)) & 0x0fffffff;
    }

    struct cursor cursor = cursor_over(table);
    uint64_t bucket_count = cursor_u32(&cursor);
    uint64_t chain_count = cursor_u32(&cursor);
    struct bytes buckets = cursor_bytes(&cursor, bucket_count * sizeof(uint32_t));
    struct bytes chains = cursor_bytes(&cursor, chain_count * sizeof(uint32_t));
    uint32_t index = bucket_count ? word_at(buckets, hash % bucket_count) : STN_UNDEF;
    for (unsigned steps = 0; index != STN_UNDEF && steps < MAX_CHAIN_LENGTH; steps++) {
        if (matches(query, index, place))
            return true;
        index = word_at(chains, index);
    }
    return false;
}

bool symbol_lookup_exported(const struct object *object, const char *name,
                            struct symbol_place *place)
{
    struct query query = {name, strlen(name) + 1, object->is_64_bit,
                          object_dynamic_bytes(object, DT_SYMTAB),
                          object_dynamic_bytes(object, DT_STRTAB)};
    struct bytes gnu_table = object_dynamic_bytes(object, DT_GNU_HASH);
    return gnu_table.size ? search_gnu_hash(&query, gnu_table, place)
                          : search_sysv_hash(&query, object_dynamic_bytes(object, DT_HASH), place);
}

bool symbol_lookup_static(const struct object *object, const char *name, struct symbol_place *place)
{
    const struct section *table = object_section(object, ".symtab");
    if (!table || table->link >= object->sections.count)
        return false;

    struct query query = {name, strlen(name) + 1, object->is_64_bit, table->bytes,
                          object->sections.items[table->link].bytes};
    for (uint64_t index = 0; index < table->bytes.size / entry_size(&query); index++) {
        if (matches(&query, index, place))
            return true;
    }
    return false;
}
