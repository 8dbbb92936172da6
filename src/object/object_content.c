#include "object/object_content.h"

#include <elf.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "base/clock.h"

#define MAX_HASHED_BYTES (UINT64_C(1) << 30)

enum {
    MAX_SMALL_BYTES = 1 << 20 /* hashed in a fraction of a millisecond */
};

struct object_content {
    uint64_t header_bytes; /* the ELF header and the program headers */
    pthread_mutex_t lock;
    char hash[OBJECT_HASH_SIZE]; /* "" until it is known */
};

struct object_content *object_content_new(uint64_t header_bytes)
{
    struct object_content *content = xmalloc(sizeof(*content));
    *content = (struct object_content){header_bytes, PTHREAD_MUTEX_INITIALIZER, ""};
    return content;
}

void object_content_free(struct object_content *content)
{
    free(content);
}

static void spell(char text[OBJECT_HASH_SIZE], XXH128_hash_t hash)
{
    snprintf(text, OBJECT_HASH_SIZE, "%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
}

/* Recordings hold these hashes, so the recipe must not change. */
static XXH128_hash_t hash_segments(const struct object *object)
{
    XXH128_hash_t hash = {0};
    uint64_t budget = MAX_HASHED_BYTES;
    vector_for_each (segment, &object->segments) {
        if (segment->type != PT_LOAD)
            continue;

        /* Stripping rewrites the ELF header and may rewrite the program headers after it. */
        uint64_t skipped =
            segment->offset ? 0 : MIN(object->content->header_bytes, segment->file_size);
        struct bytes bytes = bytes_slice(object->image, segment->offset + skipped,
                                         MIN(segment->file_size - skipped, budget));
        budget -= bytes.size;
        hash = XXH3_128bits_withSeed(bytes.data, bytes.size, hash.low64 ^ hash.high64);
    }
    return hash;
}

static bool is_small(const struct object *object)
{
    uint64_t size = 0;
    vector_for_each (segment, &object->segments) {
        if (segment->type == PT_LOAD)
            size += MIN(segment->file_size, object->image.size);
    }
    return size <= MAX_SMALL_BYTES;
}

void object_content_identify(struct object *object, int fd)
{
    if (*object->build_id)
        return;

    struct stat status;
    if (is_small(object) || fd < 0 || fstat(fd, &status)) {
        spell(object->content->hash, hash_segments(object));
        return;
    }
    const uint64_t parts[] = {status.st_dev, status.st_ino, status.st_size,
                              clock_ns_of(status.st_mtim), clock_ns_of(status.st_ctim)};
    spell(object->stamp, XXH3_128bits(parts, sizeof(parts)));
}

const char *object_content_hash(const struct object *object)
{
    struct object_content *content = object->content;
    if (!*object->stamp)
        return content->hash;

    pthread_mutex_lock(&content->lock);
    if (!*content->hash) {
        spell(content->hash, hash_segments(object));
        mapped_file_drop_pages(&object->file);
        /* The hash of what was written over it would match a file that never ran. */
        if (mapped_file_has_changed(&object->file))
            memcpy(content->hash, object->stamp, sizeof(content->hash));
    }
    pthread_mutex_unlock(&content->lock);
    return content->hash;
}

const char *object_quick_id(const struct object *object)
{
    if (*object->build_id)
        return object->build_id;
    return *object->stamp ? object->stamp : object->content->hash;
}
