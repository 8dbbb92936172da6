/* Finds the function at an address, from .symtab and .dynsym. One thread uses it at a time. */
#pragma once

#include "object/cfi.h"
#include "object/symbols_table.h"

struct symbol_range;

struct symbols {
    struct cfi *cfi;
    struct symbol_table tables[SYMBOL_TABLE_KINDS];
    VECTOR(struct symbol_range) ranges; /* by address, the outer first */
    VECTOR(struct symbol_range) others; /* by address: more names for the same bytes */
    bool may_be_folded;                 /* its linker can fold identical functions */
    bool has_local_functions;           /* so every function should have a symbol */
    bool lacks_exports;                 /* a library's debug file, without the library */
    bool is_vdso;
    bool is_go;
};

struct symbol_match {
    struct bytes name; /* still mangled, but with no version or clone suffix; the object owns it */
    uint64_t start;    /* of this function, clone or cold part */
    bool is_resolver;  /* the name is an IFUNC's, and this code picks its implementation */
};

/*
 * `separate` is NULL, or a debug file whose .symtab adds to the object's own tables. Both files and
 * `cfi` must outlive the result. An error, which lacks the path, tells of damage: what could be
 * read is still there, and the caller must call symbols_deinit() either way.
 */
MUST_USE struct error *symbols_init_with(struct symbols *symbols, const struct object *object,
                                         const struct object *separate, struct cfi *cfi);
MUST_USE static inline struct error *symbols_init(struct symbols *symbols,
                                                  const struct object *object, struct cfi *cfi)
{
    return symbols_init_with(symbols, object, NULL, cfi);
}
/* Lists no function, but is enough to name the PLT stubs that lead to other files. */
MUST_USE struct error *symbols_init_imports(struct symbols *symbols, const struct object *object);
void symbols_deinit(struct symbols *symbols);

/*
 * The innermost function that covers `address`, under its most public name. False in a gap between
 * symbols.
 */
bool symbols_find(const struct symbols *symbols, uint64_t address, struct symbol_match *match);

/* False for a stripped file without a debug file: its .dynsym names only what it exports. */
bool symbols_go_beyond_exports(const struct symbols *symbols);

typedef VECTOR(struct bytes) symbol_name_list;

/*
 * Adds the names of the other functions that were folded into the one at `address`: identical code
 * that the compiler or linker kept once. They are spelled as in a match, and may repeat.
 */
void symbols_find_folded(const struct symbols *symbols, uint64_t address, symbol_name_list *names);
