#include "object/object.h"

#include <elf.h>
#include <inttypes.h>
#include <stdio.h>
#include <xxhash.h>

#include "base/file.h"
#include "base/hex.h"

enum {
    MAX_SEGMENTS = 1024, /* each lookup of an address goes through them */
    MAX_SECTIONS = 1 << 20,
    MAX_NOTE_BYTES = 1 << 16,     /* in one section or segment */
    MAX_ALL_NOTE_BYTES = 1 << 20, /* headers can name the same bytes any number of times */
    MAX_DYNAMIC_BYTES = 1 << 20
};
#define MAX_HASHED_BYTES (UINT64_C(1) << 30)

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

static uint64_t read_word(const struct object *object, struct cursor *cursor)
{
    return object->is_64_bit ? cursor_u64(cursor) : cursor_u32(cursor);
}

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
    object->entry = read_word(object, &cursor);
    tables->segments_at = read_word(object, &cursor);
    tables->sections_at = read_word(object, &cursor);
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
        segment.offset = read_word(object, &entry);
        segment.address = read_word(object, &entry);
        read_word(object, &entry); /* physical address */
        segment.file_size = read_word(object, &entry);
        segment.memory_size = read_word(object, &entry);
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
    section->flags = read_word(object, &entry);
    section->address = read_word(object, &entry);
    section->offset = read_word(object, &entry);
    section->size = read_word(object, &entry);
    section->link = cursor_u32(&entry);
    section->info = cursor_u32(&entry);
    read_word(object, &entry); /* alignment */
    section->entry_size = read_word(object, &entry);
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
    if (count > MAX_SECTIONS || !read_section(object, tables, names_index, &names, &name_at))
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

static void hash_content(struct object *object, const struct header_tables *tables)
{
    XXH128_hash_t hash = {0};
    uint64_t budget = MAX_HASHED_BYTES;
    vector_for_each (segment, &object->segments) {
        if (segment->type != PT_LOAD)
            continue;

        /* Stripping rewrites the ELF header and may rewrite the program headers after it. */
        uint64_t headers =
            tables->header_size + (uint64_t)tables->segment_count * tables->segment_size;
        uint64_t skipped = segment->offset ? 0 : MIN(headers, segment->file_size);
        struct bytes bytes = bytes_slice(object->image, segment->offset + skipped,
                                         MIN(segment->file_size - skipped, budget));
        budget -= bytes.size;
        hash = XXH3_128bits_withSeed(bytes.data, bytes.size, hash.low64 ^ hash.high64);
    }
    snprintf(object->content_hash, sizeof(object->content_hash), "%016" PRIx64 "%016" PRIx64,
             hash.high64, hash.low64);
}

static struct error *parse(struct object *object)
{
    struct header_tables tables = {0};
    TRY(read_header(object, &tables));
    TRY(read_segments(object, &tables));
    read_sections(object, &tables);
    read_build_id(object);
    if (!object->build_id[0])
        hash_content(object, &tables);
    return NULL;
}

static struct object *object_new(const char *path)
{
    struct object *object = xcalloc(1, sizeof(*object));
    object->references = 1;
    object->root_fd = -1;
    object->path = xstrdup(path);
    return object;
}

struct error *object_open(int fd, const char *path, struct object **object)
{
    AUTO_OBJECT struct object *opened = object_new(path);
    TRY(mapped_file_init(&opened->file, fd));
    opened->image = opened->file.bytes;
    TRY(parse(opened));
    *object = TAKE(opened);
    return NULL;
}

struct error *object_open_memory(struct bytes image, const char *path, struct object **object)
{
    AUTO_OBJECT struct object *opened = object_new(path);
    opened->image = (struct bytes){xmemdup(image.data, image.size), image.size};
    TRY(parse(opened));
    *object = TAKE(opened);
    return NULL;
}

struct object *object_retain(struct object *object)
{
    object->references++;
    return object;
}

void object_release(struct object **object)
{
    struct object *released = TAKE(*object);
    if (!released || --released->references)
        return;

    if (!released->file.region)
        free((void *)released->image.data);
    mapped_file_deinit(&released->file);
    file_close(&released->root_fd);
    vector_deinit(&released->segments);
    vector_deinit(&released->sections);
    free(released->path);
    free(released);
}

const struct section *object_section(const struct object *object, const char *name)
{
    vector_for_each (section, &object->sections) {
        if (!strcmp(section->name, name))
            return section;
    }
    return NULL;
}

const struct segment *object_segment(const struct object *object, uint32_t type)
{
    vector_for_each (segment, &object->segments) {
        if (segment->type == type)
            return segment;
    }
    return NULL;
}

bool object_address_of(const struct object *object, uint64_t offset, uint64_t *address)
{
    vector_for_each (segment, &object->segments) {
        if (segment->type == PT_LOAD && offset - segment->offset < segment->file_size) {
            *address = offset - segment->offset + segment->address;
            return true;
        }
    }
    return false;
}

static const struct segment *segment_at(const struct object *object, uint64_t address)
{
    vector_for_each (segment, &object->segments) {
        if (segment->type == PT_LOAD && address - segment->address < segment->file_size)
            return segment;
    }
    return NULL;
}

bool object_offset_of(const struct object *object, uint64_t address, uint64_t *offset)
{
    const struct segment *segment = segment_at(object, address);
    if (segment)
        *offset = address - segment->address + segment->offset;
    return segment;
}

struct bytes object_bytes_at(const struct object *object, uint64_t address)
{
    const struct segment *segment = segment_at(object, address);
    if (!segment)
        return (struct bytes){0};

    uint64_t skipped = address - segment->address;
    return bytes_slice(object->image, segment->offset + skipped, segment->file_size - skipped);
}

bool object_dynamic_value(const struct object *object, int64_t tag, uint64_t *value)
{
    const struct segment *dynamic = object_segment(object, PT_DYNAMIC);
    if (!dynamic)
        return false;

    struct cursor cursor = cursor_over(
        bytes_slice(object->image, dynamic->offset, MIN(dynamic->file_size, MAX_DYNAMIC_BYTES)));
    for (;;) {
        int64_t found = (int64_t)read_word(object, &cursor);
        *value = read_word(object, &cursor);
        if (cursor.failed || found == DT_NULL)
            return false;
        if (found == tag)
            return true;
    }
}

struct bytes object_dynamic_bytes(const struct object *object, int64_t tag)
{
    uint64_t address;
    return object_dynamic_value(object, tag, &address) ? object_bytes_at(object, address)
                                                       : (struct bytes){0};
}
