/*
 * A read-only file in memory that survives being truncated or overwritten. A small file that was
 * modified recently is copied. Any other is mapped: pages past a new end read as zeros instead of
 * raising SIGBUS, and mapped_file_has_changed() says that the bytes cannot be trusted.
 */
#pragma once

#include <time.h>

#include "base/cursor.h"
#include "base/error.h"

#define MAPPED_FILE_MAX_BYTES (UINT64_C(32) << 30)

struct mapped_file {
    struct bytes bytes;
    struct mapped_region *region;
    int fd; /* -1 for a copy */
    struct timespec modified;
};

/* The descriptor may be closed afterwards. */
MUST_USE struct error *mapped_file_init(struct mapped_file *file, int fd);
/* Safe on an all-zero struct. */
void mapped_file_deinit(struct mapped_file *file);
bool mapped_file_has_changed(const struct mapped_file *file);
/* Takes the pages that were read out of hotwick's resident memory. The bytes stay readable. */
void mapped_file_drop_pages(const struct mapped_file *file);
/* Sets the total size that all copied files may have; beyond it, files are mapped. */
void mapped_file_limit_copies(size_t bytes);
