/*
 * One ELF file. Opening it reads only its headers and notes. It is reference-counted, and what this
 * header offers never changes afterwards, so any thread may use it. An "address" is an ELF virtual
 * address, and an "offset" is a position in the file.
 */
#pragma once

#include <stdatomic.h>

#include "base/mapped_file.h"
#include "base/vector.h"

enum {
    BUILD_ID_MAX_BYTES = 64,
    OBJECT_MAX_SECTIONS = 1 << 20,
    OBJECT_HASH_SIZE = 33,
    OBJECT_ID_SIZE = 2 * BUILD_ID_MAX_BYTES + 1
};

struct segment {
    uint32_t type;
    uint32_t flags;
    uint64_t offset;
    uint64_t address;
    uint64_t file_size;
    uint64_t memory_size;
};

struct section {
    const char *name;
    uint32_t type;
    uint32_t link;
    uint32_t info;
    uint64_t flags;
    uint64_t address;
    uint64_t offset;
    uint64_t size;
    uint64_t entry_size;
    struct bytes bytes; /* as stored; empty if the file lacks them */
};

struct object {
    atomic_uint references;
    char *path;  /* for messages, and to look for debug files beside it */
    int root_fd; /* owned: the folder that is "/" to `path`, or -1 for hotwick's own */
    struct bytes image;
    struct mapped_file file; /* all zeros if `image` is a copy in memory */

    bool is_64_bit;
    uint16_t machine;
    uint16_t type;
    uint64_t entry;
    VECTOR(struct segment) segments;
    VECTOR(struct section) sections; /* by index; none if the table is missing or damaged */
    bool has_too_many_sections;      /* and therefore none */

    char build_id[OBJECT_ID_SIZE]; /* lower-case hex, or "" */
    /* For a large file without a build id, a hash of its inode, size and times; else "". */
    char stamp[OBJECT_HASH_SIZE];
    struct object_content *content; /* see object_content.h */
};

/* The descriptor may be closed afterwards. Errors do not repeat the path. */
MUST_USE struct error *object_open(int fd, const char *path, struct object **object);
/* Copies `image`. */
MUST_USE struct error *object_open_memory(struct bytes image, const char *path,
                                          struct object **object);
struct object *object_retain(struct object *object);
/* Drops a reference, if `*object` is not NULL, and clears the pointer. */
void object_release(struct object **object);
#define AUTO_OBJECT CLEANUP(object_release)

/* The first with that name or type, or NULL. */
const struct section *object_section(const struct object *object, const char *name);
const struct segment *object_segment(const struct object *object, uint32_t type);

/* Both go through the program headers; false if no loaded segment holds the place. */
bool object_address_of(const struct object *object, uint64_t offset, uint64_t *address);
bool object_offset_of(const struct object *object, uint64_t address, uint64_t *offset);
/* The file's bytes from `address` to the end of its segment; empty if there are none. */
struct bytes object_bytes_at(const struct object *object, uint64_t address);
/* The value of the first entry with this tag in the dynamic segment. */
bool object_dynamic_value(const struct object *object, int64_t tag, uint64_t *value);
/* As object_bytes_at(), for the address that such an entry holds. */
struct bytes object_dynamic_bytes(const struct object *object, int64_t tag);
