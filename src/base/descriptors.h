/* This process's descriptors: how many more it may open, and their paths. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* The soft limit of RLIMIT_NOFILE. */
uint64_t descriptors_limit(void);
/* Fails with EMFILE, and names the limit, unless `count` more descriptors can be open at once. */
MUST_USE struct error *descriptors_require(size_t count);
/*
 * Whether fewer than `count` more descriptors fit under the limit, judging by the newly opened
 * `fd`.
 */
bool descriptors_near_limit(int fd, size_t count);

struct descriptor_path {
    char text[sizeof("/proc/self/fd/-2147483648")];
};

/* A path to the file that `fd` has open, even if that is O_PATH, renamed or deleted. */
struct descriptor_path descriptor_path(int fd);
