/* Attaches a BPF program to one place in the kernel, for the whole machine. */
#pragma once

#include "base/error.h"

/* The first of these that is set names the place. */
struct kernel_site {
    uint64_t tracepoint_id;
    uint64_t address;     /* of a function: this tells apart those that share a name */
    const char *function; /* borrowed */
    uint64_t offset;      /* into the function */
};

/* NULL if this kernel has kprobes; else says that it has none. */
MUST_USE struct error *kernel_link_check_kprobes(void);

/*
 * The probe lasts until `*fd` is closed, which waits for the kernel, and leaves nothing behind. A
 * tracepoint takes each program once. Errors carry the errno, and do not name the site.
 */
MUST_USE struct error *kernel_link_open(const struct kernel_site *site, int program_fd,
                                        uint64_t cookie, int *fd);
