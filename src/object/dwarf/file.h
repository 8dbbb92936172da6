/* The DWARF sections of one ELF file: a program, a debug file, a supplement, a .dwo or a .dwp. */
#pragma once

#include "base/warnings.h"
#include "object/section.h"

enum dwarf_section {
    DWARF_INFO,
    DWARF_ABBREV,
    DWARF_ARANGES,
    DWARF_LINE,
    DWARF_STR,
    DWARF_LINE_STR,
    DWARF_STR_OFFSETS,
    DWARF_ADDR,
    DWARF_RANGES,
    DWARF_RNGLISTS,
    DWARF_CU_INDEX,
    DWARF_SECTIONS,
};

enum {
    DWARF_MAX_RECORD_BYTES = 64, /* holds any header, or any few numbers */
    DWARF_MAX_STRING_BYTES = 64 * 1024,
    DWARF_BYTES_PER_STEP = 16,
};

struct dwarf_file {
    struct object *object;
    struct warnings *warnings;
    struct dwarf_file *supplement; /* may be NULL */
    struct section_stream sections[DWARF_SECTIONS];
    uint64_t code_start;
    uint64_t code_end;
    uint64_t steps_left;
    bool is_damaged;

    struct table abbreviations; /* offset → struct dwarf_abbreviations */
    struct table units;         /* offset → struct dwarf_unit */
    VECTOR(uint64_t) unit_ends; /* of the first units */
};

/* Init retains `object`, and deinit releases it. The caller frees the units and abbreviations. */
void dwarf_file_init(struct dwarf_file *file, struct object *object, struct warnings *warnings);
void dwarf_file_deinit(struct dwarf_file *file);

/* The section under any of its names; NULL if the file lacks its bytes. */
const struct section *dwarf_find_section(const struct object *object, enum dwarf_section id);

/* Warns that the section is damaged, once for each file. Returns false. */
bool dwarf_file_damaged(struct dwarf_file *file, enum dwarf_section id);

/*
 * Bounds the work on a damaged file, whose references can make one table be read any number of
 * times. Each loop deducts its steps from a budget in proportion to the file's size, and stops when
 * this returns false.
 */
static inline bool dwarf_file_spend(struct dwarf_file *file, enum dwarf_section id, uint64_t steps)
{
    file->steps_left -= MIN(steps, file->steps_left);
    return file->steps_left || dwarf_file_damaged(file, id);
}

/* Deducts allocated memory from the same budget. A step stands for about one row of a table. */
static inline bool dwarf_file_spend_memory(struct dwarf_file *file, enum dwarf_section id,
                                           size_t bytes)
{
    return dwarf_file_spend(file, id, bytes / DWARF_BYTES_PER_STEP);
}

/* The linker leaves discarded functions in the DWARF, at addresses such as 0 or -1. */
static inline bool dwarf_file_has_code_at(const struct dwarf_file *file, uint64_t address)
{
    return address >= file->code_start && address < file->code_end;
}

/* A cursor at `offset` that can read at least `size` bytes, if the section has them. */
struct cursor dwarf_file_cursor(struct dwarf_file *file, enum dwarf_section id, uint64_t offset,
                                uint64_t size);
/* A cursor over the record at `offset`, past its length and limited to it. */
struct cursor dwarf_file_record(struct dwarf_file *file, enum dwarf_section id, uint64_t offset,
                                uint8_t *offset_size);
struct bytes dwarf_file_string(struct dwarf_file *file, enum dwarf_section id, uint64_t offset);

/* A number of up to 8 bytes. */
static inline uint64_t dwarf_read_number(struct cursor *cursor, size_t size)
{
    uint64_t value = 0;
    if (size > sizeof(value))
        cursor_fail(cursor);
    else
        cursor_read(cursor, &value, size);
    return value;
}
