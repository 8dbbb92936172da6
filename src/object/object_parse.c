#include "object/object_parse.h"

#include <elf.h>

#include "base/hex.h"
#include "object/object_content.h"

enum {
    MAX_SEGMENTS = 1024,          /* each lookup of an address goes through them */
    MAX_NOTE_BYTES = 1 << 16,     /* in one section or segment */
    MAX_ALL_NOTE_BYTES = 1 << 20, /* headers can name the same bytes any number of times */
};

/* Where the ELF header says that the other headers are. */
struct header_tables {
    uint64_t segments_at;
    uint64_t sections_at;
    uint16_t header_size;
    uint16_t segment_size;
    uint16_t segment_count;
    uint16_t section_size;
    uint32_t section_count;
    uint32_t names_section;
};

static struct error *read_header(struct object *object, struct header_tables *tables)
{
    struct cursor cursor = cursor_over(object->image);
    uint8_t ident[EI_NIDENT];
    if (!cursor_read(&cursor, ident, sizeof(ident)) || memcmp(ident, ELFMAG, SELFMAG) != 0)
        return error_new("not an ELF file");
    if (ident[EI_DATA] != ELFDATA2LSB)
        return error_new("not a little-endian ELF file");

    object->is_64_bit = ident[EI_CLASS] != ELFCLASS32;
    object->type = cursor_u16(&cursor);
    object->machine = cursor_u16(&cursor);
    cursor_skip(&cursor, sizeof(Elf64_Word)); /* version */
    object->entry = object_read_word(object, &cursor);
    tables->segments_at = object_read_word(object, &cursor);
    tables->sections_at = object_read_word(object, &cursor);
    cursor_skip(&cursor, sizeof(Elf64_Word)); /* flags */
    tables->header_size = cursor_u16(&cursor);
    tables->segment_size = cursor_u16(&cursor);
    tables->segment_count = cursor_u16(&cursor);
    tables->section_size = cursor_u16(&cursor);
    tables->section_count = cursor_u16(&cursor);
    tables->names_section = cursor_u16(&cursor);
    return cursor.failed ? error_new("its ELF header is cut off") : NULL;
}

static struct error *read_segments(struct object *object, const struct header_tables *tables)
{
    if (tables->segment_count > MAX_SEGMENTS)
        return error_new("it has more program headers than the limit of %d", MAX_SEGMENTS);

    struct cursor cursor = cursor_at(object->image, tables->segments_at);
    for (unsigned i = 0; i < tables->segment_count; i++) {
        struct cursor entry = cursor_over(cursor_bytes(&cursor, tables->segment_size));
        struct segment segment = {.type = cursor_u32(&entry)};
        if (object->is_64_bit)
            segment.flags = cursor_u32(&entry);
        segment.offset = object_read_word(object, &entry);
        segment.address = object_read_word(object, &entry);
        object_read_word(object, &entry); /* physical address */
        segment.file_size = object_read_word(object, &entry);
        segment.memory_size = object_read_word(object, &entry);
        if (!object->is_64_bit)
            segment.flags = cursor_u32(&entry);

        if (entry.failed)
            return error_new("its program headers are cut off");
        vector_push(&object->segments, segment);
    }
    return NULL;
}

static bool read_section(const struct object *object, const struct header_tables *tables,
                         uint32_t index, struct section *section, uint32_t *name_at)
{
    uint64_t at = tables->sections_at + (uint64_t)index * tables->section_size;
    struct cursor entry = cursor_over(bytes_slice(object->image, at, tables->section_size));
    *name_at = cursor_u32(&entry);
    section->type = cursor_u32(&entry);
    section->flags = object_read_word(object, &entry);
    section->address = object_read_word(object, &entry);
    section->offset = object_read_word(object, &entry);
    section->size = object_read_word(object, &entry);
    section->link = cursor_u32(&entry);
    section->info = cursor_u32(&entry);
    object_read_word(object, &entry); /* alignment */
    section->entry_size = object_read_word(object, &entry);
    section->bytes = section->type == SHT_NOBITS
                         ? (struct bytes){0}
                         : bytes_slice(object->image, section->offset, section->size);
    return !entry.failed;
}

/* A program runs without its section table, so damage here only costs the sections. */
static void read_sections(struct object *object, const struct header_tables *tables)
{
    struct section first;
    struct section names;
    uint32_t name_at;
    if (!tables->sections_at || !read_section(object, tables, 0, &first, &name_at))
        return;

    /* Numbers that do not fit the ELF header are kept in section 0. */
    uint64_t count = tables->section_count ? tables->section_count : first.size;
    uint32_t names_index = tables->names_section == SHN_XINDEX ? first.link : tables->names_section;
    object->has_too_many_sections = count > OBJECT_MAX_SECTIONS;
    if (object->has_too_many_sections ||
        !read_section(object, tables, names_index, &names, &name_at))
        return;

    /* With the table's last NUL as its end, every name in it is terminated. */
    const uint8_t *last = names.bytes.size ? memrchr(names.bytes.data, 0, names.bytes.size) : NULL;
    size_t names_size = last ? last - names.bytes.data : 0;

    for (uint32_t i = 0; i < count; i++) {
        struct section section;
        if (!read_section(object, tables, i, &section, &name_at)) {
            object->sections.count = 0;
            return;
        }
        section.name = name_at < names_size ? (const char *)names.bytes.data + name_at : "";
        vector_push(&object->sections, section);
    }
}

static void scan_aligned_notes(struct object *object, struct bytes notes, size_t alignment)
{
    struct cursor cursor = cursor_over(notes);
    while (!object->build_id[0] && cursor_left(&cursor)) {
        Elf64_Nhdr header;
        cursor_read(&cursor, &header, sizeof(header));
        struct bytes name = cursor_bytes(&cursor, header.n_namesz);
        cursor_skip(&cursor, -cursor.position % alignment);
        struct bytes id = cursor_bytes(&cursor, header.n_descsz);

        if (!cursor.failed && header.n_type == NT_GNU_BUILD_ID &&
            name.size == sizeof(ELF_NOTE_GNU) && !memcmp(name.data, ELF_NOTE_GNU, name.size) &&
            id.size <= BUILD_ID_MAX_BYTES)
            hex_encode(object->build_id, id.data, id.size);
        cursor_skip(&cursor, -cursor.position % alignment);
    }
}

/* libelf pads notes to the alignment in their header, and the kernel always to 4 bytes. */
static void scan_notes(struct object *object, struct bytes notes, size_t *budget)
{
    notes.size = MIN(notes.size, MIN(*budget, MAX_NOTE_BYTES));
    *budget -= notes.size;
    scan_aligned_notes(object, notes, sizeof(uint32_t));
    scan_aligned_notes(object, notes, sizeof(uint64_t));
}

static void read_build_id(struct object *object)
{
    /* Sections first: a debug file's program headers describe the file that it was split from. */
    size_t budget = MAX_ALL_NOTE_BYTES;
    vector_for_each (section, &object->sections) {
        if (section->type == SHT_NOTE)
            scan_notes(object, section->bytes, &budget);
    }

    budget = MAX_ALL_NOTE_BYTES;
    vector_for_each (segment, &object->segments) {
        if (segment->type == PT_NOTE)
            scan_notes(object, bytes_slice(object->image, segment->offset, segment->file_size),
                       &budget);
    }
}

struct error *object_parse(struct object *object)
{
    struct header_tables tables = {0};
    TRY(read_header(object, &tables));
    TRY(read_segments(object, &tables));
    read_sections(object, &tables);
    read_build_id(object);
    object->content = object_content_new(tables.header_size +
                                         (uint64_t)tables.segment_count * tables.segment_size);
    return NULL;
}
