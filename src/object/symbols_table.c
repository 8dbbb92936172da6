#include "object/symbols_table.h"

#include <elf.h>

#include "base/bytes.h"

enum {
    VERSION_HIDDEN = 0x8000,
    GNU_HASH_CHAIN_END = 1,
    MAX_SEARCHED_SEGMENTS = 256, /* the search is done for each symbol */
};

static size_t entry_size(const struct object *object)
{
    return object->is_64_bit ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
}

static const struct section *section_of_type(const struct object *object, uint32_t type)
{
    vector_for_each (section, &object->sections) {
        if (section->type == type)
            return section;
    }
    return NULL;
}

static struct error *set_count(struct symbol_table *table, uint64_t count)
{
    if (count > table->entries.size / entry_size(table->object))
        return error_new("it is cut off");
    if (count > SYMBOL_TABLE_MAX_ENTRIES)
        return error_new("it has more than the limit of %d symbols", SYMBOL_TABLE_MAX_ENTRIES);
    if (count > 1 && !table->names.size)
        return error_new("its names are missing");

    table->count = count;
    return NULL;
}

static struct error *init_from_section(struct symbol_table *table, const struct section *section)
{
    const struct object *object = table->object;
    if (section->entry_size != entry_size(object))
        return error_new("its entries have the wrong size");

    table->entries = section->bytes;
    if (section->link < object->sections.count &&
        object->sections.items[section->link].type == SHT_STRTAB)
        table->names = object->sections.items[section->link].bytes;

    const struct section *versions = section_of_type(object, SHT_GNU_versym);
    if (versions && section->type == SHT_DYNSYM)
        table->versions = versions->bytes;
    return set_count(table, section->size / entry_size(object));
}

/* The dynamic segment states no count: the last symbol ends the hash table's last chain. */
static bool count_by_gnu_hash(const struct object *object, uint64_t *count)
{
    struct cursor cursor = cursor_over(object_dynamic_bytes(object, DT_GNU_HASH));
    uint32_t bucket_count = cursor_u32(&cursor);
    uint32_t first_hashed = cursor_u32(&cursor);
    uint64_t filter_words = cursor_u32(&cursor);
    cursor_skip(&cursor, sizeof(uint32_t)); /* filter shift */
    cursor_skip(&cursor, filter_words * (object->is_64_bit ? sizeof(uint64_t) : sizeof(uint32_t)));
    if (bucket_count > SYMBOL_TABLE_MAX_ENTRIES)
        return false;

    uint32_t last_chain = 0;
    for (uint32_t i = 0; i < bucket_count && !cursor.failed; i++) {
        uint32_t chain = cursor_u32(&cursor);
        last_chain = MAX(last_chain, chain);
    }

    *count = first_hashed;
    if (last_chain && last_chain >= first_hashed) {
        cursor_skip(&cursor, (uint64_t)(last_chain - first_hashed) * sizeof(uint32_t));
        *count = (uint64_t)last_chain + 1;
        while (!(cursor_u32(&cursor) & GNU_HASH_CHAIN_END) && !cursor.failed &&
               *count <= SYMBOL_TABLE_MAX_ENTRIES)
            ++*count;
    }
    return !cursor.failed;
}

static bool count_by_hash(const struct object *object, uint64_t *count)
{
    struct cursor cursor = cursor_at(object_dynamic_bytes(object, DT_HASH), sizeof(uint32_t));
    *count = cursor_u32(&cursor);
    return !cursor.failed;
}

static struct error *init_from_segment(struct symbol_table *table)
{
    const struct object *object = table->object;
    table->entries = object_dynamic_bytes(object, DT_SYMTAB);
    table->names = object_dynamic_bytes(object, DT_STRTAB);
    table->versions = object_dynamic_bytes(object, DT_VERSYM);

    uint64_t names_size;
    if (object_dynamic_value(object, DT_STRSZ, &names_size))
        table->names.size = MIN(table->names.size, names_size);

    uint64_t count;
    if (!count_by_hash(object, &count) && !count_by_gnu_hash(object, &count))
        return error_new("no hash table gives its size");
    return set_count(table, count);
}

struct error *symbol_table_init(struct symbol_table *table, const struct object *object,
                                enum symbol_table_kind kind)
{
    *table = (struct symbol_table){.object = object};
    bool is_dynamic = kind == SYMBOL_TABLE_DYNAMIC;
    const struct section *section = section_of_type(object, is_dynamic ? SHT_DYNSYM : SHT_SYMTAB);
    struct error *error = section ? init_from_section(table, section) : NULL;

    uint64_t address;
    if (is_dynamic && (!section || error) && object_dynamic_value(object, DT_SYMTAB, &address)) {
        error_free(error);
        error = init_from_segment(table);
    }
    if (error)
        *table = (struct symbol_table){.object = object};
    return error_wrap(error, "cannot read %s", is_dynamic ? ".dynsym" : ".symtab");
}

#define SYMBOL_FROM(entry)                                   \
    ((struct symbol){                                        \
        .address = (entry).st_value,                         \
        .size = (entry).st_size,                             \
        .name_at = (entry).st_name,                          \
        .section = (entry).st_shndx,                         \
        .type = ELF64_ST_TYPE((entry).st_info),              \
        .visibility = ELF64_ST_VISIBILITY((entry).st_other), \
        .binding = ELF64_ST_BIND((entry).st_info),           \
    })

bool symbol_table_read(const struct symbol_table *table, uint32_t index, struct symbol *symbol)
{
    struct cursor cursor = cursor_at(table->entries, (uint64_t)index * entry_size(table->object));
    if (table->object->is_64_bit) {
        Elf64_Sym entry;
        cursor_read(&cursor, &entry, sizeof(entry));
        *symbol = SYMBOL_FROM(entry);
    } else {
        Elf32_Sym entry;
        cursor_read(&cursor, &entry, sizeof(entry));
        *symbol = SYMBOL_FROM(entry);
    }

    struct cursor version = cursor_at(table->versions, (uint64_t)index * sizeof(Elf64_Versym));
    uint16_t number = cursor_u16(&version);
    symbol->has_version = number > VER_NDX_GLOBAL;
    symbol->is_old_version = number & VERSION_HIDDEN;
    return !cursor.failed;
}

static struct bytes read_name(const struct symbol_table *table, const struct symbol *symbol,
                              size_t limit)
{
    if (symbol->name_at >= table->names.size)
        return (struct bytes){0};

    const uint8_t *name = table->names.data + symbol->name_at;
    size_t left = table->names.size - symbol->name_at;
    return (struct bytes){name, strnlen((const char *)name, MIN(left, limit))};
}

struct bytes symbol_table_name(const struct symbol_table *table, const struct symbol *symbol)
{
    return read_name(table, symbol, SYMBOL_MAX_NAME_BYTES);
}

struct bytes symbol_table_name_head(const struct symbol_table *table, const struct symbol *symbol)
{
    return read_name(table, symbol, SYMBOL_NAME_HEAD_BYTES);
}

static uint64_t room_in(uint64_t start, uint64_t size, uint64_t address)
{
    return address >= start && address - start < size ? size - (address - start) : 0;
}

uint64_t symbol_table_room(const struct symbol_table *table, const struct symbol *symbol)
{
    const struct object *object = table->object;
    if (symbol->section == SHN_UNDEF || symbol->section == SHN_ABS)
        return 0;

    if (symbol->section < MIN(object->sections.count, SHN_LORESERVE)) {
        const struct section *section = &object->sections.items[symbol->section];
        uint64_t room = room_in(section->address, section->size, symbol->address);
        if (room && (section->flags & SHF_EXECINSTR))
            return room;
    }

    /* Only its section shows a label to be code: old linkers put data in executable segments. */
    if (symbol->type == STT_NOTYPE && object->sections.count)
        return 0;
    for (size_t i = 0; i < MIN(object->segments.count, MAX_SEARCHED_SEGMENTS); i++) {
        const struct segment *segment = &object->segments.items[i];
        uint64_t room = room_in(segment->address, segment->memory_size, symbol->address);
        if (room && segment->type == PT_LOAD && (segment->flags & PF_X))
            return room;
    }
    return 0;
}

/* Assemblers, linkers and annobin leave labels that mark a place and name no function. */
static bool is_marker(struct bytes name)
{
    return bytes_start_with(name, ".") || bytes_start_with(name, "$") ||
           bytes_start_with(name, "__start_") || bytes_start_with(name, "__stop_");
}

static bool is_function(const struct symbol_table *table, const struct symbol *symbol)
{
    bool is_label = symbol->type == STT_NOTYPE;
    if (!is_label && symbol->type != STT_FUNC && symbol->type != STT_GNU_IFUNC)
        return false;
    if (!symbol->name_at || !symbol_table_room(table, symbol))
        return false;
    return !is_label || !is_marker(symbol_table_name_head(table, symbol));
}

bool symbol_table_next_function(const struct symbol_table *table, uint32_t *index,
                                struct symbol *symbol)
{
    while (*index + 1 < table->count) {
        if (symbol_table_read(table, ++*index, symbol) && is_function(table, symbol))
            return true;
    }
    return false;
}

bool symbol_table_next_import(const struct symbol_table *table, uint32_t *index,
                              struct symbol *symbol)
{
    while (++*index < table->count && symbol_table_read(table, *index, symbol)) {
        if (symbol->section == SHN_UNDEF)
            return true;
    }
    return false;
}
