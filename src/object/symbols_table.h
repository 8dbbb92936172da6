/* A file's .symtab and .dynsym as they are stored. The object must outlive what is read here. */
#pragma once

#include "object/object.h"

enum {
    SYMBOL_TABLE_MAX_ENTRIES = 1 << 24,
    SYMBOL_MAX_NAME_BYTES = 64 * 1024, /* longer names are cut */
    SYMBOL_NAME_HEAD_BYTES = 256,
};

enum symbol_table_kind {
    SYMBOL_TABLE_DYNAMIC,
    SYMBOL_TABLE_STATIC,
    SYMBOL_TABLE_SEPARATE, /* the .symtab of a debug file */
    SYMBOL_TABLE_KINDS,
};

struct symbol_table {
    const struct object *object;
    struct bytes entries;
    struct bytes names;
    struct bytes versions;
    uint32_t count;
};

struct symbol {
    uint64_t address; /* for STT_GNU_IFUNC, the resolver's */
    uint64_t size;
    uint32_t name_at; /* an offset; symbol_table_name() reads the name */
    uint16_t section;
    uint8_t type;
    uint8_t binding;
    uint8_t visibility;
    bool has_version;    /* .gnu.version gives it one */
    bool is_old_version; /* .gnu.version hides it from new links */
};

/*
 * A table that the file lacks is empty; a damaged one is empty and gives an error, without the
 * path. The dynamic segment stands in for a missing or damaged .dynsym section.
 */
MUST_USE struct error *symbol_table_init(struct symbol_table *table, const struct object *object,
                                         enum symbol_table_kind kind);
bool symbol_table_read(const struct symbol_table *table, uint32_t index, struct symbol *symbol);
/* Not NUL-terminated, and with any "@VERSION" that is stored. Empty if it cannot be read. */
struct bytes symbol_table_name(const struct symbol_table *table, const struct symbol *symbol);
/*
 * At most SYMBOL_NAME_HEAD_BYTES of it, for loops over all symbols, which could share one huge
 * name.
 */
struct bytes symbol_table_name_head(const struct symbol_table *table, const struct symbol *symbol);

/*
 * Steps through the functions that the table defines: aliases, IFUNCs and the untyped labels of
 * assembly code too. Start with `*index` at 0, which is no symbol; it becomes that of `symbol`.
 */
bool symbol_table_next_function(const struct symbol_table *table, uint32_t *index,
                                struct symbol *symbol);
/* The same for its undefined symbols. */
bool symbol_table_next_import(const struct symbol_table *table, uint32_t *index,
                              struct symbol *symbol);
/* The bytes from the symbol to the end of its executable section or segment; 0 if it is in none. */
uint64_t symbol_table_room(const struct symbol_table *table, const struct symbol *symbol);
