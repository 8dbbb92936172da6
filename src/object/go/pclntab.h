/*
 * The table of functions that Go's linker leaves in every program, stripped or not: 64-bit files
 * from Go 1.16 on. It never changes once open. All addresses are ELF virtual addresses.
 */
#pragma once

#include "object/object.h"

enum {
    PCLNTAB_MAX_NAMES = 64
};

/*
 * NULL if the object has no table, or one whose layout is unknown or that contradicts
 * runtime.moduledata. The object must outlive the result.
 */
struct pclntab *pclntab_open(const struct object *object);
/* Takes NULL. */
void pclntab_close(struct pclntab *table);

/* Whether Go's linker made the file, so that it should have a table. */
bool pclntab_is_expected(const struct object *object);
/*
 * False if the inline trees' layout is unknown. Inlined code then has only its real function's
 * name.
 */
bool pclntab_has_inlined_calls(const struct pclntab *table);

/* The strings are terminated, and point into the object. `file` may be NULL, and `line` 0. */
struct pclntab_name {
    const char *function;
    const char *file;
    uint32_t line;
    uint32_t start_line; /* of the `func` keyword; 0 before Go 1.20 */
};

struct pclntab_match {
    uint64_t start;
    size_t name_count;                            /* at least 1 */
    struct pclntab_name names[PCLNTAB_MAX_NAMES]; /* outermost first; the rest are inlined */
};

/* False if no function of the table holds `address`. */
bool pclntab_find(const struct pclntab *table, uint64_t address, struct pclntab_match *match);
