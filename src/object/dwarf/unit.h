/* A unit of .debug_info, its entries, and what their values mean. */
#pragma once

#include "object/dwarf/abbreviations.h"
#include "object/dwarf/form.h"

struct dwarf_entry {
    uint64_t offset;
    uint32_t tag; /* 0 ends a list of children */
    bool has_children;
    /* Filled in only for a unit's root, functions, and the tags of dwarf_tag_names_a_scope(). */
    struct dwarf_value values[DWARF_ATTRIBUTES];
};

struct dwarf_unit {
    struct dwarf_file *file;
    uint64_t offset;
    struct cursor entries; /* at the root; positions are offsets in the section */
    struct dwarf_encoding encoding;
    struct dwarf_abbreviations *abbreviations;
    struct dwarf_entry root;
    uint64_t dwo_id;
    uint64_t str_offsets_base;
    uint64_t rnglists_base;

    struct dwarf_unit *skeleton; /* has the addresses and lines; itself unless split */
    struct dwarf_unit *full;     /* has the entries; NULL until it has been looked for */
    struct dwarf_scopes *scopes; /* NULL until needed */
    struct dwarf_lines *lines;   /* NULL until needed */
};

/* Where a split unit's contribution to each section starts. All zeros, except in a .dwp. */
struct dwarf_split_place {
    uint64_t offsets[DWARF_SECTIONS];
};

/* The file keeps its units. Each returns NULL on damage. */
struct dwarf_unit *dwarf_unit_at(struct dwarf_file *file, uint64_t offset);
struct dwarf_unit *dwarf_unit_split(struct dwarf_file *file, const struct dwarf_split_place *place);
/* Where the unit with this number starts; false past the last one. */
bool dwarf_unit_offset(struct dwarf_file *file, size_t number, uint64_t *offset);

/* Reads the entry at `cursor`, a copy of the unit's `entries`. False on damage. */
bool dwarf_unit_read(struct dwarf_unit *unit, struct cursor *cursor, struct dwarf_entry *entry);
bool dwarf_unit_read_at(struct dwarf_unit *unit, uint64_t offset, struct dwarf_entry *entry);

/* Empty if the value is absent. An inline string lies in `section`. */
struct bytes dwarf_unit_string(struct dwarf_unit *unit, struct dwarf_value value,
                               enum dwarf_section section);
/* The unit that holds the entry referred to, or NULL. */
struct dwarf_unit *dwarf_unit_follow(struct dwarf_unit *unit, struct dwarf_value reference,
                                     uint64_t *offset);

static inline struct bytes dwarf_entry_string(struct dwarf_unit *unit,
                                              const struct dwarf_entry *entry,
                                              enum dwarf_attribute attribute)
{
    return dwarf_unit_string(unit, entry->values[attribute], DWARF_INFO);
}

static inline bool dwarf_tag_names_a_scope(uint32_t tag)
{
    return tag == DW_TAG_subprogram || tag == DW_TAG_namespace || tag == DW_TAG_class_type ||
           tag == DW_TAG_structure_type || tag == DW_TAG_union_type || tag == DW_TAG_module;
}
