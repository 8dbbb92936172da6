#include "object/dwarf/unit.h"

/* In the 32-bit format; the 64-bit format's length takes 8 bytes more. */
enum {
    STR_OFFSETS_HEADER_BYTES = 8,
    RNGLISTS_HEADER_BYTES = 12,
};

bool dwarf_unit_read(struct dwarf_unit *unit, struct cursor *cursor, struct dwarf_entry *entry)
{
    entry->offset = cursor->position;
    entry->tag = 0;
    entry->has_children = false;
    uint64_t code = cursor_uleb(cursor);
    if (!code)
        return !cursor->failed || dwarf_file_damaged(unit->file, DWARF_INFO);

    const struct dwarf_layout *layout = dwarf_abbreviations_find(unit->abbreviations, code);
    if (!layout || !dwarf_file_spend(unit->file, DWARF_INFO, layout->field_count))
        return dwarf_file_damaged(unit->file, DWARF_INFO);
    entry->tag = layout->tag;
    entry->has_children = layout->has_children;
    if (layout->tag == DW_TAG_inlined_subroutine || dwarf_tag_names_a_scope(layout->tag))
        memset(entry->values, 0, DWARF_LANGUAGE * sizeof(*entry->values));

    struct cursor local = *cursor; /* so that it can stay in registers */
    for (uint32_t i = 0; i < layout->field_count; i++) {
        const struct dwarf_field *field =
            &unit->abbreviations->fields.items[layout->first_field + i];
        uint32_t form = field->form == DW_FORM_indirect ? cursor_uleb(&local) : field->form;
        uint64_t number = dwarf_read_form(&local, &unit->encoding, form);
        entry->values[field->attribute] = (struct dwarf_value){
            form, form == DW_FORM_implicit_const ? (uint64_t)field->constant : number};
    }
    *cursor = local;
    return !cursor->failed || dwarf_file_damaged(unit->file, DWARF_INFO);
}

bool dwarf_unit_read_at(struct dwarf_unit *unit, uint64_t offset, struct dwarf_entry *entry)
{
    *entry = (struct dwarf_entry){0};
    struct cursor cursor = unit->entries;
    cursor_seek(&cursor, offset);
    return dwarf_unit_read(unit, &cursor, entry);
}

/* Returns the offset of the unit's abbreviations. */
static uint64_t read_header(struct dwarf_unit *unit)
{
    struct cursor *cursor = &unit->entries;
    struct dwarf_encoding *encoding = &unit->encoding;
    *cursor = dwarf_file_record(unit->file, DWARF_INFO, unit->offset, &encoding->offset_size);
    encoding->version = cursor_u16(cursor);
    if (encoding->version < 2 || encoding->version > 5)
        cursor_fail(cursor);

    uint8_t type = DW_UT_compile;
    if (encoding->version == 5) {
        type = cursor_u8(cursor);
        encoding->address_size = cursor_u8(cursor);
    }
    uint64_t abbreviations_at = dwarf_read_offset(cursor, encoding->offset_size);
    if (encoding->version < 5)
        encoding->address_size = cursor_u8(cursor);
    if (encoding->address_size != sizeof(uint32_t) && encoding->address_size != sizeof(uint64_t))
        cursor_fail(cursor);

    if (type == DW_UT_skeleton || type == DW_UT_split_compile)
        unit->dwo_id = cursor_u64(cursor);
    else if (type == DW_UT_type || type == DW_UT_split_type)
        cursor_skip(cursor, sizeof(uint64_t) + encoding->offset_size);
    return abbreviations_at;
}

static void set_bases(struct dwarf_unit *unit, const struct dwarf_split_place *place)
{
    if (!place) {
        unit->str_offsets_base = unit->root.values[DWARF_STR_OFFSETS_BASE].number;
        unit->rnglists_base = unit->root.values[DWARF_RNGLISTS_BASE].number;
        return;
    }

    uint64_t wider = unit->encoding.offset_size == sizeof(uint64_t) ? sizeof(uint64_t) : 0;
    unit->str_offsets_base = place->offsets[DWARF_STR_OFFSETS] +
                             (unit->encoding.version == 5 ? STR_OFFSETS_HEADER_BYTES + wider : 0);
    unit->rnglists_base = place->offsets[DWARF_RNGLISTS] + RNGLISTS_HEADER_BYTES + wider;
}

static struct dwarf_unit *open_unit(struct dwarf_file *file, uint64_t offset,
                                    const struct dwarf_split_place *place)
{
    struct dwarf_unit *known = table_get_pointer(&file->units, offset);
    if (known)
        return known;

    struct dwarf_unit unit = {.file = file, .offset = offset};
    uint64_t abbreviations_at = read_header(&unit) + (place ? place->offsets[DWARF_ABBREV] : 0);
    if (unit.entries.failed || !dwarf_file_spend_memory(file, DWARF_INFO, sizeof(unit))) {
        dwarf_file_damaged(file, DWARF_INFO);
        return NULL;
    }

    unit.abbreviations = dwarf_abbreviations_at(file, abbreviations_at);
    if (cursor_left(&unit.entries) && !dwarf_unit_read_at(&unit, unit.entries.position, &unit.root))
        return NULL;
    if (unit.root.values[DWARF_DWO_ID].form)
        unit.dwo_id = unit.root.values[DWARF_DWO_ID].number;
    set_bases(&unit, place);

    struct dwarf_unit *kept = xmemdup(&unit, sizeof(unit));
    kept->skeleton = kept;
    table_set_pointer(&file->units, offset, kept);
    return kept;
}

struct dwarf_unit *dwarf_unit_at(struct dwarf_file *file, uint64_t offset)
{
    return open_unit(file, offset, NULL);
}

struct dwarf_unit *dwarf_unit_split(struct dwarf_file *file, const struct dwarf_split_place *place)
{
    return open_unit(file, place->offsets[DWARF_INFO], place);
}

static uint64_t start_of(const struct dwarf_file *file, size_t number)
{
    return number ? file->unit_ends.items[number - 1] : 0;
}

static bool find_next_unit(struct dwarf_file *file)
{
    uint64_t offset = start_of(file, file->unit_ends.count);
    if (offset >= file->sections[DWARF_INFO].size)
        return false;

    uint8_t offset_size;
    struct cursor record = dwarf_file_record(file, DWARF_INFO, offset, &offset_size);
    if (!cursor_left(&record) || !dwarf_file_spend(file, DWARF_INFO, 1))
        return dwarf_file_damaged(file, DWARF_INFO);
    vector_push(&file->unit_ends, record.size);
    return true;
}

bool dwarf_unit_offset(struct dwarf_file *file, size_t number, uint64_t *offset)
{
    while (file->unit_ends.count <= number) {
        if (!find_next_unit(file))
            return false;
    }
    *offset = start_of(file, number);
    return true;
}

static struct dwarf_unit *unit_around(struct dwarf_file *file, uint64_t offset)
{
    while (start_of(file, file->unit_ends.count) <= offset) {
        if (!find_next_unit(file)) {
            dwarf_file_damaged(file, DWARF_INFO);
            return NULL;
        }
    }

    size_t low = 0;
    for (size_t high = file->unit_ends.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (file->unit_ends.items[middle] <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return dwarf_unit_at(file, start_of(file, low));
}

struct dwarf_unit *dwarf_unit_follow(struct dwarf_unit *unit, struct dwarf_value reference,
                                     uint64_t *offset)
{
    *offset = reference.number;
    switch (reference.form) {
    case DW_FORM_ref1:
    case DW_FORM_ref2:
    case DW_FORM_ref4:
    case DW_FORM_ref8:
    case DW_FORM_ref_udata:
        *offset += unit->offset;
        return unit;
    case DW_FORM_ref_addr:
        return unit_around(unit->file, *offset);
    case DW_FORM_GNU_ref_alt:
    case DW_FORM_ref_sup4:
    case DW_FORM_ref_sup8:
        return unit->file->supplement ? unit_around(unit->file->supplement, *offset) : NULL;
    default:
        return NULL;
    }
}

static struct bytes indexed_string(struct dwarf_unit *unit, uint64_t index)
{
    uint8_t size = unit->encoding.offset_size;
    struct cursor cursor = dwarf_file_cursor(unit->file, DWARF_STR_OFFSETS,
                                             unit->str_offsets_base + index * size, size);
    uint64_t offset = dwarf_read_offset(&cursor, size);
    if (!cursor.failed)
        return dwarf_file_string(unit->file, DWARF_STR, offset);
    dwarf_file_damaged(unit->file, DWARF_STR_OFFSETS);
    return (struct bytes){0};
}

struct bytes dwarf_unit_string(struct dwarf_unit *unit, struct dwarf_value value,
                               enum dwarf_section section)
{
    struct dwarf_file *file = unit->file;
    switch (value.form) {
    case DW_FORM_string:
        return dwarf_file_string(file, section, value.number);
    case DW_FORM_strp:
        return dwarf_file_string(file, DWARF_STR, value.number);
    case DW_FORM_line_strp:
        return dwarf_file_string(file, DWARF_LINE_STR, value.number);
    case DW_FORM_strp_sup:
    case DW_FORM_GNU_strp_alt:
        return file->supplement ? dwarf_file_string(file->supplement, DWARF_STR, value.number)
                                : (struct bytes){0};
    case DW_FORM_strx:
    case DW_FORM_strx1:
    case DW_FORM_strx2:
    case DW_FORM_strx3:
    case DW_FORM_strx4:
    case DW_FORM_GNU_str_index:
        return indexed_string(unit, value.number);
    default:
        return (struct bytes){0};
    }
}
