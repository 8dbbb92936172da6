/*
 * A file in memory that someone else may truncate or write over. One that was written lately, and
 * so may be again, is copied if it is small. Any other is mapped: pages past a new end then read as
 * zeros instead of raising SIGBUS, and mapped_file_has_changed() tells not to trust what was read.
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
/* Also takes an all-zero struct. */
void mapped_file_deinit(struct mapped_file *file);
bool mapped_file_has_changed(const struct mapped_file *file);
/* Takes the pages that were read out of hotwick's resident memory. The bytes stay readable. */
void mapped_file_drop_pages(const struct mapped_file *file);
/* Sets how much memory the copies of the whole process may take. */
void mapped_file_limit_copies(size_t bytes);
