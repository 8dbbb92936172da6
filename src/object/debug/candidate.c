#include "object/debug/candidate.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <zlib.h>

#include "base/file.h"

enum {
    MAX_CRC_GIB = 4
};

static bool exists_in_root(int root_fd, const char *path, int flags)
{
    struct open_how how = {.flags = O_PATH | O_CLOEXEC | flags,
                           .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
    AUTO_CLOSE int fd = (int)syscall(SYS_openat2, root_fd, path, &how, sizeof(how));
    return fd >= 0;
}

/* Links are resolved inside the tree, so one that leads out of it looks like a missing file. */
static struct error *explain_absence(int root_fd, const char *path)
{
    AUTO_FREE char *part = xstrdup(path);
    while (!exists_in_root(root_fd, part, O_NOFOLLOW)) {
        char *slash = strrchr(part, '/');
        if (!slash)
            return NULL;
        *slash = 0;
    }
    if (exists_in_root(root_fd, part, 0))
        return NULL;
    return error_new("the link %s leads out of its tree, or nowhere", part);
}

struct error *debug_candidate_open(int root_fd, const char *path, struct object **object)
{
    AUTO_CLOSE int fd = -1;
    AUTO_ERROR struct error *error = file_open_regular(root_fd, path, &fd);
    if (error && (error->code == ENOENT || error->code == ENOTDIR))
        return root_fd < 0 ? NULL : explain_absence(root_fd, path);
    if (error)
        return TAKE(error);

    TRY(object_open(fd, path, object));
    if (root_fd < 0)
        return NULL;

    /* Without its root, the file's own links would be looked up under hotwick's own root. */
    (*object)->root_fd = fcntl(root_fd, F_DUPFD_CLOEXEC, 0);
    if ((*object)->root_fd >= 0)
        return NULL;
    error = error_errno(errno, "cannot keep its folder open");
    object_release(object);
    return TAKE(error);
}

struct error *debug_candidate_check(const struct object *candidate,
                                    const struct debug_identity *identity)
{
    if (*identity->build_id && (candidate->build_id[0] || !identity->has_crc)) {
        if (!strcmp(candidate->build_id, identity->build_id))
            return NULL;
        return error_new("its build id is %s, not %s",
                         candidate->build_id[0] ? candidate->build_id : "missing",
                         identity->build_id);
    }
    if (!identity->has_crc)
        return NULL;

    if (candidate->image.size >> 30 >= MAX_CRC_GIB)
        return error_new("a file without a build id must be below %d GiB", MAX_CRC_GIB);
    uint32_t crc = crc32_z(0, candidate->image.data, candidate->image.size);
    return crc == identity->crc ? NULL : error_new("its CRC is %08x, not %08x", crc, identity->crc);
}

unsigned debug_candidate_content(const struct object *object)
{
    unsigned content = object->sections.count ? 0 : DEBUG_HAS_CODE;
    vector_for_each (section, &object->sections) {
        if (!section->bytes.size)
            continue;
        if (section->type == SHT_SYMTAB)
            content |= DEBUG_HAS_SYMBOLS;
        if (section->flags & SHF_EXECINSTR)
            content |= DEBUG_HAS_CODE;
        if (!strcmp(section->name, ".debug_info") || !strcmp(section->name, ".zdebug_info"))
            content |= DEBUG_HAS_DWARF;
    }
    return content;
}
