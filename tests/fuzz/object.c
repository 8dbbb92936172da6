#include <elf.h>
#include <fcntl.h>

#include "base/file.h"
#include "fuzz.h"

enum {
    MAX_SEGMENTS = 4
};

/* A folder of this process's own, which stands for "/". It is global to be removed at exit. */
static char *root_path;
static int root_fd;

static void remove_root(void)
{
    unlinkat(root_fd, FUZZ_COMPANION_NAME, 0);
    rmdir(root_path);
}

static int open_root_with(struct bytes companion)
{
    if (!root_path) {
        root_path = xformat("%s/hotwick-fuzz-XXXXXX", getenv("TMPDIR") ?: "/tmp");
        REQUIRE(mkdtemp(root_path));
        root_fd = open(root_path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        atexit(remove_root);
    }

    unlinkat(root_fd, FUZZ_COMPANION_NAME, 0);
    if (companion.size) {
        AUTO_CLOSE int fd =
            openat(root_fd, FUZZ_COMPANION_NAME, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
        REQUIRE(fd >= 0 && !file_write_all(fd, companion.data, companion.size));
    }
    return dup(root_fd);
}

/* Spread over the code, and with both ends of each segment and the addresses just outside. */
static void choose_addresses(struct fuzz_object *file, size_t max_addresses)
{
    size_t segment_count = 0;
    vector_for_each (segment, &file->object->segments) {
        if (segment->type != PT_LOAD || !(segment->flags & PF_X) || ++segment_count > MAX_SEGMENTS)
            continue;

        uint64_t size = MIN(segment->memory_size, file->object->image.size);
        uint64_t step = size / max_addresses | 1;
        for (uint64_t at = size % step; at < size; at += step)
            vector_push(&file->addresses, segment->address + at);
        for (uint64_t before = 0; before <= 1; before++) {
            vector_push(&file->addresses, segment->address - before);
            vector_push(&file->addresses, segment->address + segment->file_size - before);
        }
    }
}

bool fuzz_object_init(struct fuzz_object *file, struct bytes input, size_t max_addresses)
{
    *file = (struct fuzz_object){0};
    warnings_init(&file->warnings);

    struct bytes companion = {0};
    size_t mark_size = strlen(FUZZ_COMPANION_MARK);
    const uint8_t *mark = memmem(input.data, input.size, FUZZ_COMPANION_MARK, mark_size);
    if (mark) {
        companion = (struct bytes){mark + mark_size, input.data + input.size - mark - mark_size};
        input.size = mark - input.data;
    }

    AUTO_ERROR struct error *error = object_open_memory(input, "/seed", &file->object);
    if (error)
        return false;
    file->object->root_fd = open_root_with(companion);
    choose_addresses(file, max_addresses);
    return true;
}

void fuzz_object_deinit(struct fuzz_object *file)
{
    object_release(&file->object);
    vector_deinit(&file->addresses);
    warnings_deinit(&file->warnings);
}
