/*
 * Asks the running kernel for the name at one address, through a BPF program that prints it. That
 * takes microseconds where reading /proc/kallsyms takes a tenth of a second, and it knows the
 * modules and BPF programs of that very moment.
 */
#pragma once

#include "base/cursor.h"

enum {
    KERNEL_LOOKUP_TEXT_BYTES = 768
};

struct kernel_lookup {
    int program_fd;
    int text_fd;
    char text[KERNEL_LOOKUP_TEXT_BYTES];
};

/* False, with nothing to release, if the BPF program cannot be loaded. */
bool kernel_lookup_init(struct kernel_lookup *lookup);
void kernel_lookup_deinit(struct kernel_lookup *lookup);

/* `name` is still mangled, and valid until the next call. */
bool kernel_lookup_find(struct kernel_lookup *lookup, uint64_t address, struct bytes *name,
                        uint64_t *start);
