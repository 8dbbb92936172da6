/* Opens the very file that a process mapped, whatever has since become of its path. */
#pragma once

#include "object/object.h"
#include "process/procfs.h"

enum {
    LOCATE_MAX_ROOTS = 8
};

/* Threads whose view of the file system may hold the file: the mapper's, then its ancestors'. */
struct file_roots {
    pid_t tids[LOCATE_MAX_ROOTS];
    size_t count;
};

/* The object has the record's identity. Its path is the record's, less " (deleted)". */
MUST_USE struct error *locate_mapped_file(const struct mapping_record *record,
                                          const struct file_roots *roots, struct object **object);

/* The same search, for the very inode that the record names, whatever it holds by now. */
MUST_USE struct error *locate_mapped_inode(const struct mapping_record *record, pid_t tid, int *fd);
bool locate_is_same_inode(const struct mapping_record *record, int fd);

/* For a file that the thread has open as well, and may be about to map. */
MUST_USE struct error *locate_opened_file(int fd, pid_t tid, struct object **object);

/* The caller frees it. */
char *locate_clean_path(const char *path);
