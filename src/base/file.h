/* Descriptors and whole files. Errors carry the errno but no path: the caller names the thing. */
#pragma once

#include <unistd.h>

#include "base/buffer.h"
#include "base/error.h"

/* An error whose message is strerror(`code`). */
NEW_ERROR struct error *file_error(int code);

/* Closes `*fd` unless it is negative, and sets it to -1. */
void file_close(int *fd);
#define AUTO_CLOSE CLEANUP(file_close)

/* Returns `*fd` and sets it to -1, so that AUTO_CLOSE leaves the descriptor open. */
static inline int file_take(int *fd)
{
    int taken = *fd;
    *fd = -1;
    return taken;
}

/*
 * Opens a regular file for reading. Anything else (a FIFO, a device) is refused without being
 * opened. With `root_fd` >= 0, the path and its links are resolved as if that folder were "/".
 */
MUST_USE struct error *file_open_regular(int root_fd, const char *path, int *fd);

/* Appends the rest of `fd` to `contents`; more than `limit` bytes is an error. */
MUST_USE struct error *file_read_fd(int fd, size_t limit, struct buffer *contents);
MUST_USE struct error *file_read(const char *path, size_t limit, struct buffer *contents);
/* The number in a /proc or /sys file, or `fallback`. */
long file_read_number(const char *path, long fallback);

/* Whether `fd` is a pipe or a socket, so that a slow reader can block a write. */
bool file_has_reader(int fd);
/* Whether a write of PIPE_BUF bytes would return without blocking. */
bool file_has_room(int fd);
/* Gives up on a reader that takes nothing for 3 s while a blocked SIGINT or SIGTERM is pending. */
MUST_USE struct error *file_write_all(int fd, const void *bytes, size_t size);

const char *file_base_name(const char *path);
