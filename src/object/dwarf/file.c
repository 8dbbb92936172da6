#include "object/dwarf/file.h"

#include <elf.h>
#include <stdio.h>

enum {
    STEPS_PER_BYTE = 4,
    STEPS_PER_STORED_BYTE = 32, /* if that is less: compression must not buy time and memory */
    STEPS_FOR_ANY_FILE = 1 << 20,
    MAX_SECTION_NAME_BYTES = 32,
};

#define LENGTH_OF_64_BIT_FORMAT UINT32_MAX

static const char *const section_names[DWARF_SECTIONS] = {
    [DWARF_INFO] = "info",
    [DWARF_ABBREV] = "abbrev",
    [DWARF_ARANGES] = "aranges",
    [DWARF_LINE] = "line",
    [DWARF_STR] = "str",
    [DWARF_LINE_STR] = "line_str",
    [DWARF_STR_OFFSETS] = "str_offsets",
    [DWARF_ADDR] = "addr",
    [DWARF_RANGES] = "ranges",
    [DWARF_RNGLISTS] = "rnglists",
    [DWARF_CU_INDEX] = "cu_index",
};

const struct section *dwarf_find_section(const struct object *object, enum dwarf_section id)
{
    static const char *const spellings[] = {".debug_%s", ".zdebug_%s", ".debug_%s.dwo",
                                            ".zdebug_%s.dwo"};
    const struct section *found = NULL;
    for (size_t i = 0; i < ARRAY_SIZE(spellings) && !found; i++) {
        char name[MAX_SECTION_NAME_BYTES];
        snprintf(name, sizeof(name), spellings[i], section_names[id]);
        /* The last one: in a .dwo, each type unit has a section of this name before it. */
        vector_for_each (section, &object->sections) {
            if (section->type != SHT_NOBITS && section->size && !strcmp(section->name, name))
                found = section;
        }
    }
    return found;
}

static void find_code(struct dwarf_file *file)
{
    file->code_start = UINT64_MAX;
    vector_for_each (section, &file->object->sections) {
        if (!(section->flags & SHF_EXECINSTR))
            continue;
        file->code_start = MIN(file->code_start, section->address);
        file->code_end = MAX(file->code_end, section->address + section->size);
    }
}

static void warn(struct dwarf_file *file, const char *cause)
{
    if (!file->is_damaged && !mapped_file_has_changed(&file->object->file))
        warnings_add(file->warnings, "%s: %s; some frames may lack lines and inlined functions",
                     file->object->path, cause);
    file->is_damaged = true;
}

void dwarf_file_init(struct dwarf_file *file, struct object *object, struct warnings *warnings)
{
    *file = (struct dwarf_file){.object = object_retain(object), .warnings = warnings};
    find_code(file);

    uint64_t size = 0;
    for (enum dwarf_section id = 0; id < DWARF_SECTIONS; id++) {
        const struct section *section = dwarf_find_section(object, id);
        AUTO_ERROR struct error *error =
            section ? section_stream_init(&file->sections[id], object, section) : NULL;
        if (error)
            warn(file, error->message);
        size += file->sections[id].size;
    }
    file->steps_left =
        STEPS_FOR_ANY_FILE + MIN(size * STEPS_PER_BYTE, object->image.size * STEPS_PER_STORED_BYTE);
}

void dwarf_file_deinit(struct dwarf_file *file)
{
    for (enum dwarf_section id = 0; id < DWARF_SECTIONS; id++)
        section_stream_deinit(&file->sections[id]);
    table_deinit(&file->abbreviations);
    table_deinit(&file->units);
    vector_deinit(&file->unit_ends);
    object_release(&file->object);
}

bool dwarf_file_damaged(struct dwarf_file *file, enum dwarf_section id)
{
    if (!file->is_damaged) {
        AUTO_FREE char *cause = xformat("damaged DWARF in .debug_%s", section_names[id]);
        warn(file, cause);
    }
    return false;
}

struct cursor dwarf_file_cursor(struct dwarf_file *file, enum dwarf_section id, uint64_t offset,
                                uint64_t size)
{
    struct section_stream *stream = &file->sections[id];
    if (offset < stream->size && !section_stream_reach(stream, offset + MIN(size, stream->size)))
        dwarf_file_damaged(file, id);
    return cursor_at(stream->ready, offset);
}

struct cursor dwarf_file_record(struct dwarf_file *file, enum dwarf_section id, uint64_t offset,
                                uint8_t *offset_size)
{
    struct cursor cursor = dwarf_file_cursor(file, id, offset, DWARF_MAX_RECORD_BYTES);
    uint64_t length = cursor_u32(&cursor);
    *offset_size = length == LENGTH_OF_64_BIT_FORMAT ? sizeof(uint64_t) : sizeof(uint32_t);
    if (length == LENGTH_OF_64_BIT_FORMAT)
        length = cursor_u64(&cursor);
    if (cursor.failed || length > file->sections[id].size) {
        cursor_fail(&cursor);
        return cursor;
    }

    cursor = dwarf_file_cursor(file, id, cursor.position, length);
    if (length > cursor_left(&cursor))
        cursor_fail(&cursor);
    else
        cursor.size = cursor.position + length;
    return cursor;
}

struct bytes dwarf_file_string(struct dwarf_file *file, enum dwarf_section id, uint64_t offset)
{
    struct cursor cursor = dwarf_file_cursor(file, id, offset, DWARF_MAX_STRING_BYTES);
    if (!cursor_left(&cursor)) {
        dwarf_file_damaged(file, id);
        return (struct bytes){0};
    }

    struct bytes text = cursor_bytes(&cursor, MIN(cursor_left(&cursor), DWARF_MAX_STRING_BYTES));
    text.size = text.data ? strnlen((const char *)text.data, text.size) : 0;
    return text;
}
