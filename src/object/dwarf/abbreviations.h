/* The abbreviations (layouts of DIEs) in .debug_abbrev, read only as far as they are needed. */
#pragma once

#include "object/dwarf/file.h"

/* The attributes that hotwick reads. Those that only a unit's root entry has come last. */
enum dwarf_attribute {
    DWARF_IGNORED,
    DWARF_NAME,
    DWARF_LINKAGE_NAME,
    DWARF_ORIGIN, /* DW_AT_abstract_origin or DW_AT_specification */
    DWARF_LOW_PC,
    DWARF_HIGH_PC,
    DWARF_RANGE_LIST,
    DWARF_CALL_FILE,
    DWARF_CALL_LINE,
    DWARF_LANGUAGE,
    DWARF_LINE_TABLE,
    DWARF_FOLDER,
    DWARF_DWO_NAME,
    DWARF_DWO_ID,
    DWARF_ADDR_BASE,
    DWARF_STR_OFFSETS_BASE,
    DWARF_RNGLISTS_BASE,
    DWARF_RANGES_BASE,
    DWARF_ATTRIBUTES,
};

struct dwarf_field {
    uint32_t form;
    enum dwarf_attribute attribute;
    int64_t constant; /* for DW_FORM_implicit_const */
};

struct dwarf_layout {
    uint64_t code;
    uint32_t tag;
    bool has_children;
    uint32_t first_field;
    uint32_t field_count;
};

struct dwarf_abbreviations {
    struct dwarf_file *file;
    uint64_t unread_at;
    bool is_complete;
    VECTOR(struct dwarf_layout) layouts;
    VECTOR(struct dwarf_field) fields;
    struct table irregular; /* code → 1 + index, where the two differ */
};

/* The file keeps the table, until dwarf_abbreviations_free_all(). */
struct dwarf_abbreviations *dwarf_abbreviations_at(struct dwarf_file *file, uint64_t offset);
void dwarf_abbreviations_free_all(struct dwarf_file *file);
/* NULL if there is none. The layout and the fields may move at the next call. */
const struct dwarf_layout *dwarf_abbreviations_find(struct dwarf_abbreviations *table,
                                                    uint64_t code);
