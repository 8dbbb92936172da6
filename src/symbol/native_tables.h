/* The CFI, symbols, DWARF and Go table of one ELF file, from itself and from its debug files. */
#pragma once

#include "object/dwarf/dwarf.h"
#include "object/go/pclntab.h"
#include "object/plt.h"
#include "symbol/native_source.h"

struct native_tables {
    const struct native_source_options *options;
    struct cfi *cfi;
    struct symbols symbols;
    struct plt *plt;
    struct pclntab *go;      /* may be NULL, like all below */
    struct object *debug;    /* the separate debug file */
    struct object *embedded; /* from .gnu_debugdata */
    struct dwarf *dwarf;
    bool has_only_imports; /* `symbols` came from symbols_init_imports() */
    bool has_closed_dwarf;
};

/* May block. `options` must outlive the tables, which must not move. */
void native_tables_init(struct native_tables *tables, const struct native_source_options *options);
/* Safe on an all-zero struct. */
void native_tables_deinit(struct native_tables *tables);

/* Frees the DWARF to save memory, and opens it again. Symbols stay loaded. */
void native_tables_close_dwarf(struct native_tables *tables);
void native_tables_reopen_dwarf(struct native_tables *tables);

bool native_tables_find_stub(struct native_tables *tables, uint64_t address,
                             struct symbol_match *match);
/* The file that was truncated or overwritten while mapped, or NULL. */
const struct object *native_tables_cut_file(const struct native_tables *tables);
