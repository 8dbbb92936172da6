#include "object/object.h"

#include <elf.h>

#include "base/file.h"
#include "object/object_content.h"
#include "object/object_parse.h"

enum {
    MAX_DYNAMIC_BYTES = 1 << 20
};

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
    TRY(object_parse(opened));
    object_content_identify(opened, fd);
    *object = TAKE(opened);
    return NULL;
}

struct error *object_open_memory(struct bytes image, const char *path, struct object **object)
{
    AUTO_OBJECT struct object *opened = object_new(path);
    opened->image = (struct bytes){xmemdup(image.data, image.size), image.size};
    TRY(object_parse(opened));
    object_content_identify(opened, -1);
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
    object_content_free(released->content);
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
        int64_t found = (int64_t)object_read_word(object, &cursor);
        *value = object_read_word(object, &cursor);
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
