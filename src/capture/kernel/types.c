#include "capture/kernel/types.h"

#include <bpf/btf.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/file.h"

#define FLAVOR_MARK "___" /* task_struct___old stands for task_struct */

enum {
    MAX_BTF_BYTES = 256 << 20,
    WORD = sizeof(uint32_t),
};

/* What follows a `struct btf_type`: some bytes, and then `vlen` items. */
static const struct kind {
    uint8_t fixed_bytes;
    uint8_t item_bytes;
    bool is_root; /* a relocation can start from it */
    bool is_alias;
} kinds[] = {
    [BTF_KIND_INT] = {.fixed_bytes = WORD},
    [BTF_KIND_ARRAY] = {.fixed_bytes = sizeof(struct btf_array)},
    [BTF_KIND_STRUCT] = {.item_bytes = sizeof(struct btf_member), .is_root = true},
    [BTF_KIND_UNION] = {.item_bytes = sizeof(struct btf_member), .is_root = true},
    [BTF_KIND_ENUM] = {.item_bytes = sizeof(struct btf_enum), .is_root = true},
    [BTF_KIND_TYPEDEF] = {.is_root = true, .is_alias = true},
    [BTF_KIND_VOLATILE] = {.is_alias = true},
    [BTF_KIND_CONST] = {.is_alias = true},
    [BTF_KIND_RESTRICT] = {.is_alias = true},
    [BTF_KIND_FUNC_PROTO] = {.item_bytes = sizeof(struct btf_param)},
    [BTF_KIND_VAR] = {.fixed_bytes = WORD},
    [BTF_KIND_DATASEC] = {.item_bytes = sizeof(struct btf_var_secinfo)},
    [BTF_KIND_DECL_TAG] = {.fixed_bytes = WORD},
    [BTF_KIND_TYPE_TAG] = {.is_alias = true},
    [BTF_KIND_ENUM64] = {.item_bytes = 3 * WORD, .is_root = true},
};

struct extraction {
    struct bytes types;
    struct bytes strings;
    VECTOR(uint32_t) positions; /* in `types`, by id - 1 */
    VECTOR(uint32_t) kept;      /* old ids, by new id - 1 */
    struct table new_ids;
    struct buffer new_types;
    struct buffer new_strings;
};

static void extraction_deinit(struct extraction *extraction)
{
    vector_deinit(&extraction->positions);
    vector_deinit(&extraction->kept);
    table_deinit(&extraction->new_ids);
    buffer_deinit(&extraction->new_types);
    buffer_deinit(&extraction->new_strings);
}

static const char *string_at(const struct extraction *extraction, uint32_t offset)
{
    struct cursor cursor = cursor_at(extraction->strings, offset);
    return cursor_string(&cursor) ?: "";
}

static uint32_t keep_string(struct extraction *extraction, uint32_t offset)
{
    const char *text = string_at(extraction, offset);
    uint32_t new_offset = extraction->new_strings.size;
    if (!*text)
        return 0;
    buffer_append(&extraction->new_strings, text, strlen(text) + 1);
    return new_offset;
}

/* Returns its new id. Void stays void, and so becomes an id that no type has. */
static uint32_t keep_type(struct extraction *extraction, uint32_t id)
{
    if (!id || id > extraction->positions.count)
        return 0;
    if (!table_get(&extraction->new_ids, id)) {
        vector_push(&extraction->kept, id);
        table_set(&extraction->new_ids, id, extraction->kept.count);
    }
    return table_get(&extraction->new_ids, id);
}

static bool find_roots(struct extraction *extraction, const struct intern *names)
{
    struct cursor cursor = cursor_over(extraction->types);
    while (cursor_left(&cursor)) {
        vector_push(&extraction->positions, (uint32_t)cursor.position);
        struct btf_type type;
        if (!cursor_read(&cursor, &type, sizeof(type)) || btf_kind(&type) >= ARRAY_SIZE(kinds))
            return false;

        const struct kind *kind = &kinds[btf_kind(&type)];
        cursor_skip(&cursor, kind->fixed_bytes + (size_t)kind->item_bytes * btf_vlen(&type));
        const char *name = kind->is_root ? string_at(extraction, type.name_off) : "";
        uint32_t unused;
        if (*name && intern_find(names, name, strlen(name), &unused))
            keep_type(extraction, extraction->positions.count);
    }
    return !cursor.failed;
}

static void copy_type(struct extraction *extraction, uint32_t id)
{
    struct cursor cursor = cursor_at(extraction->types, extraction->positions.items[id - 1]);
    struct btf_type type;
    cursor_read(&cursor, &type, sizeof(type));
    const struct kind *kind = &kinds[btf_kind(&type)];
    type.name_off = keep_string(extraction, type.name_off);
    if (kind->is_alias)
        type.type = keep_type(extraction, type.type);
    else if (btf_is_ptr(&type) || btf_is_func_proto(&type))
        type.type = 0;
    buffer_append(&extraction->new_types, &type, sizeof(type));

    uint32_t words[3];
    cursor_read(&cursor, words, kind->fixed_bytes);
    if (btf_is_array(&type)) {
        words[0] = keep_type(extraction, words[0]);
        words[1] = keep_type(extraction, words[1]);
    }
    buffer_append(&extraction->new_types, words, kind->fixed_bytes);

    /* Members, enumerators and parameters start with their name. */
    for (size_t i = 0; kind->item_bytes && i < btf_vlen(&type); i++) {
        cursor_read(&cursor, words, kind->item_bytes);
        words[0] = keep_string(extraction, words[0]);
        if (btf_is_composite(&type) || btf_is_func_proto(&type))
            words[1] = keep_type(extraction, words[1]);
        buffer_append(&extraction->new_types, words, kind->item_bytes);
    }
}

bool kernel_types_extract(struct bytes whole, const struct intern *names, struct buffer *extract)
{
    struct cursor cursor = cursor_over(whole);
    struct btf_header header;
    if (!cursor_read(&cursor, &header, sizeof(header)) || header.magic != BTF_MAGIC)
        return false;

    CLEANUP(extraction_deinit)
    struct extraction extraction = {
        .types = bytes_slice(whole, (uint64_t)header.hdr_len + header.type_off, header.type_len),
        .strings = bytes_slice(whole, (uint64_t)header.hdr_len + header.str_off, header.str_len),
    };
    if (!find_roots(&extraction, names) || !extraction.kept.count)
        return false;

    buffer_u8(&extraction.new_strings, 0);
    for (size_t i = 0; i < extraction.kept.count; i++)
        copy_type(&extraction, extraction.kept.items[i]);

    header = (struct btf_header){.magic = BTF_MAGIC,
                                 .version = BTF_VERSION,
                                 .hdr_len = sizeof(header),
                                 .type_len = extraction.new_types.size,
                                 .str_off = extraction.new_types.size,
                                 .str_len = extraction.new_strings.size};
    buffer_append(extract, &header, sizeof(header));
    buffer_append(extract, extraction.new_types.data, extraction.new_types.size);
    buffer_append(extract, extraction.new_strings.data, extraction.new_strings.size);
    return true;
}

static void list_names(const struct btf *program, struct intern *names)
{
    for (uint32_t id = 1; id < btf__type_cnt(program); id++) {
        const struct btf_type *type = btf__type_by_id(program, id);
        if (btf_kind(type) >= ARRAY_SIZE(kinds) || !kinds[btf_kind(type)].is_root)
            continue;
        const char *name = btf__name_by_offset(program, type->name_off);
        const char *flavor = *name ? strstr(name + 1, FLAVOR_MARK) : NULL;
        intern_add(names, name, flavor ? (size_t)(flavor - name) : strlen(name));
    }
}

/* Kernels before 6.16 cannot map the file. */
static bool extract_from(int fd, const struct intern *names, struct buffer *extract)
{
    struct stat status;
    void *mapped =
        fstat(fd, &status) ? MAP_FAILED : mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (mapped == MAP_FAILED) {
        AUTO_BUFFER struct buffer whole = {0};
        AUTO_ERROR struct error *error = file_read_fd(fd, MAX_BTF_BYTES, &whole);
        return !error && kernel_types_extract(buffer_bytes(&whole), names, extract);
    }

    bool is_done = kernel_types_extract((struct bytes){mapped, status.st_size}, names, extract);
    munmap(mapped, status.st_size);
    return is_done;
}

int kernel_types_open(const char *path, const struct btf *program)
{
    AUTO_INTERN struct intern names = {0};
    list_names(program, &names);

    AUTO_CLOSE int fd = -1;
    AUTO_ERROR struct error *error = file_open_regular(-1, path, &fd);
    AUTO_BUFFER struct buffer extract = {0};
    if (error || !extract_from(fd, &names, &extract))
        return -1;

    AUTO_CLOSE int memory_fd = memfd_create("kernel-types", MFD_CLOEXEC);
    error = file_write_all(memory_fd, extract.data, extract.size);
    return error ? -1 : file_take(&memory_fd);
}
