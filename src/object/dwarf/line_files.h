/* The source files that a line table's header lists. */
#pragma once

#include "base/intern.h"
#include "object/dwarf/unit.h"

struct dwarf_line_file {
    struct dwarf_value name;
    uint64_t folder;
    const char *path; /* NULL until it is asked for */
};

struct dwarf_line_list {
    VECTOR(struct dwarf_line_file) all;
};

/*
 * Both lists take the line table's own indexes: from 1 before DWARF 5, and from 0 since. All zeros
 * is empty.
 */
struct dwarf_line_files {
    struct dwarf_line_list folders;
    struct dwarf_line_list files;
};

/* Damage fails the cursor. */
void dwarf_line_files_read(struct dwarf_line_files *lists, struct dwarf_file *file,
                           const struct dwarf_encoding *encoding, struct cursor *cursor);
void dwarf_line_files_deinit(struct dwarf_line_files *lists);
/* The file's path as the compiler saw it, interned in `paths`; NULL if there is no such file. */
const char *dwarf_line_files_path(struct dwarf_line_files *lists, struct dwarf_unit *unit,
                                  uint64_t index, struct intern *paths);
