#include "object/dwarf/index.h"

#include "object/dwarf/ranges.h"

/* Reads the set at `*offset`, and steps past it. */
static bool read_set(struct dwarf_index *index, uint64_t *offset)
{
    uint8_t offset_size;
    struct cursor cursor = dwarf_file_record(index->file, DWARF_ARANGES, *offset, &offset_size);
    cursor_skip(&cursor, sizeof(uint16_t)); /* version */
    uint64_t unit = dwarf_read_offset(&cursor, offset_size);
    uint8_t address_size = cursor_u8(&cursor);
    uint8_t segment_size = cursor_u8(&cursor);
    if (cursor.failed || segment_size ||
        (address_size != sizeof(uint32_t) && address_size != sizeof(uint64_t)))
        return dwarf_file_damaged(index->file, DWARF_ARANGES);

    if (!dwarf_file_spend(index->file, DWARF_ARANGES, cursor_left(&cursor) / address_size))
        return false;

    size_t pair_size = (size_t)address_size * 2;
    cursor_skip(&cursor, (*offset - cursor.position) % pair_size); /* padding */
    while (cursor_left(&cursor) >= pair_size) {
        uint64_t start = dwarf_read_number(&cursor, address_size);
        uint64_t size = dwarf_read_number(&cursor, address_size);
        if (!dwarf_file_has_code_at(index->file, start))
            continue;
        dwarf_spans_add(&index->units, start, start + size, unit);
        table_set(&index->listed, unit, true);
    }
    *offset = cursor.size;
    return true;
}

void dwarf_index_init(struct dwarf_index *index, struct dwarf_file *file)
{
    *index = (struct dwarf_index){.file = file};
    for (uint64_t offset = 0; offset < file->sections[DWARF_ARANGES].size;) {
        if (!read_set(index, &offset))
            break;
    }
    dwarf_spans_sort(&index->units);
}

void dwarf_index_deinit(struct dwarf_index *index)
{
    vector_deinit(&index->units.all);
    table_deinit(&index->listed);
}

static void add_unlisted_units(struct dwarf_index *index)
{
    uint64_t offset;
    for (size_t number = 0; dwarf_unit_offset(index->file, number, &offset); number++) {
        if (table_get(&index->listed, offset))
            continue;
        struct dwarf_unit *unit = dwarf_unit_at(index->file, offset);
        if (unit)
            dwarf_ranges_add(unit, &unit->root, &index->units, offset);
    }
    dwarf_spans_sort(&index->units);
    index->is_complete = true;
}

struct dwarf_unit *dwarf_index_find(struct dwarf_index *index, uint64_t address)
{
    /* Where several units claim a function that each had a copy of, the linker kept the first. */
    const struct dwarf_span *span = dwarf_spans_lowest(&index->units, address);
    if (!span && !index->is_complete && dwarf_file_has_code_at(index->file, address)) {
        add_unlisted_units(index);
        span = dwarf_spans_lowest(&index->units, address);
    }
    return span ? dwarf_unit_at(index->file, span->value) : NULL;
}
