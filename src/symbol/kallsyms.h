/* The kernel's functions, from text in the format of /proc/kallsyms. All zeros is empty. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/intern.h"

struct kallsyms_entry;

struct kallsyms {
    VECTOR(struct kallsyms_entry) entries; /* by address */
    struct buffer names;
    struct intern modules;
    bool has_hidden_addresses;
};

void kallsyms_deinit(struct kallsyms *kallsyms);

/*
 * Each fills an empty table, and skips lines that are not symbols. Getting no function at all is an
 * error, which does not repeat the path.
 */
MUST_USE struct error *kallsyms_parse(struct kallsyms *kallsyms, struct bytes text);
MUST_USE struct error *kallsyms_read_fd(struct kallsyms *kallsyms, int fd);

/* Whether the name, which is not empty, labels a section or padding and not a function. */
bool kallsyms_is_marker(struct bytes name);

/* The name, still mangled, of the function at `address`, and its start; or NULL. */
const char *kallsyms_find(const struct kallsyms *kallsyms, uint64_t address, uint64_t *start);
