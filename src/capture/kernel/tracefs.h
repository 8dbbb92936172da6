/* The kernel's tracepoints. Nothing here writes to tracefs. */
#pragma once

#include "base/error.h"
#include "base/intern.h"

/*
 * Opens tracefs's root folder. Where it is not mounted, this is a mount that no other process sees,
 * and that ends with the descriptor.
 */
MUST_USE struct error *tracefs_open(int *fd);

/* Adds each tracepoint as "SYSTEM:NAME". */
MUST_USE struct error *tracefs_list(int fd, struct intern *names);

/* The number by which perf events know "SYSTEM:NAME". The name may be untrusted. */
MUST_USE struct error *tracefs_tracepoint_id(int fd, const char *name, uint64_t *id);
