/* Outputs that are written in place: hotwick's own descriptors, character devices and FIFOs. */
#pragma once

#include "base/error.h"

/* The descriptor of ours that `path` stands for, such as "-" or /dev/fd/3; or -1. */
int output_stream_descriptor(const char *path);

/*
 * Opens `path`, whose last part is `name` in `folder_fd`, if it is a device or a FIFO, or a trusted
 * link to one. Otherwise `*fd` stays as it is. Errors do not repeat the path.
 */
MUST_USE struct error *output_stream_open(const char *path, int folder_fd, const char *name,
                                          int *fd);
