/* Opens the very file that a process mapped, whatever has since become of its path. */
#pragma once

#include "object/object.h"
#include "process/procfs.h"

enum {
    LOCATE_MAX_ROOTS = 8
};

/* Threads under whose root folder to look: the one that mapped the file, then its ancestors. */
struct file_roots {
    pid_t tids[LOCATE_MAX_ROOTS];
    size_t count;
};

/* Checks the file against the record's build id or inode. The object's path lacks " (deleted)". */
MUST_USE struct error *locate_mapped_file(const struct mapping_record *record,
                                          const struct file_roots *roots, struct object **object);

/* The same search, for the very inode that the record names, whatever it holds by now. */
MUST_USE struct error *locate_mapped_inode(const struct mapping_record *record, pid_t tid, int *fd);
bool locate_is_same_inode(const struct mapping_record *record, int fd);

/* For the file that hotwick has open as `fd`, and that the thread may be about to map. */
MUST_USE struct error *locate_opened_file(int fd, pid_t tid, struct object **object);

/* `path` without the kernel's " (deleted)". The caller frees it. */
char *locate_clean_path(const char *path);
