#include "object/probe/usdt.h"

#include <elf.h>
#include <inttypes.h>

#include "object/probe/site.h"
#include "object/probe/site_code.h"

#define NOTE_OWNER "stapsdt"

enum {
    NOTE_TYPE = 3,
    NOTE_ALIGNMENT = 4,
};

static struct bytes take_padded(struct cursor *cursor, uint32_t size)
{
    struct bytes bytes = cursor_bytes(cursor, size);
    cursor_skip(cursor, MIN(-size % NOTE_ALIGNMENT, cursor_left(cursor)));
    return bytes;
}

static bool read_probe(struct bytes contents, const struct section *base, struct usdt_probe *probe)
{
    struct cursor cursor = cursor_over(contents);
    probe->address = cursor_u64(&cursor);
    uint64_t linked_base = cursor_u64(&cursor);
    probe->semaphore = cursor_u64(&cursor);
    probe->provider = cursor_string(&cursor);
    probe->name = cursor_string(&cursor);

    /* prelink moves the sections and leaves the notes as they were. */
    uint64_t shift = base && linked_base ? base->address - linked_base : 0;
    probe->address += probe->address ? shift : 0;
    probe->semaphore += probe->semaphore ? shift : 0;
    return !cursor.failed;
}

struct error *usdt_probes_read(const struct object *object, usdt_probe_list *probes)
{
    const struct section *notes = object_section(object, ".note.stapsdt");
    const struct section *base = object_section(object, ".stapsdt.base");
    if (!notes)
        return NULL;
    TRY(probe_check_architecture(object));

    for (struct cursor cursor = cursor_over(notes->bytes); cursor_left(&cursor);) {
        Elf64_Nhdr header;
        cursor_read(&cursor, &header, sizeof(header));
        struct bytes owner = take_padded(&cursor, header.n_namesz);
        struct bytes contents = take_padded(&cursor, header.n_descsz);
        if (cursor.failed)
            return error_new("a note runs past the end of .note.stapsdt");
        if (header.n_type != NOTE_TYPE || owner.size != sizeof(NOTE_OWNER) ||
            memcmp(owner.data, NOTE_OWNER, owner.size) != 0)
            continue;

        struct usdt_probe probe;
        if (!read_probe(contents, base, &probe))
            return error_new("a note in .note.stapsdt is cut short");
        /* The linker leaves 0 for code that it discarded. */
        if (probe.address)
            vector_push(probes, probe);
    }
    return NULL;
}

struct error *usdt_probe_offsets(const struct object *object, const struct usdt_probe *probe,
                                 uint64_t *offset, uint64_t *semaphore_offset)
{
    TRY(probe_site_offset(object, probe->address, offset));
    if (!probe_site_is_nop(object, probe->address))
        return error_new("its note points at 0x%" PRIx64 ", where there is no nop", probe->address);

    *semaphore_offset = 0;
    if (probe->semaphore && !object_offset_of(object, probe->semaphore, semaphore_offset))
        return error_new("its semaphore at 0x%" PRIx64 " is not stored in the file",
                         probe->semaphore);
    return NULL;
}
