/* One process's executable mappings, in order of address. All zeros is empty. */
#pragma once

#include "process/modules.h"

/* Code that the kernel puts into a process, other than the vDSO. It has no module. */
enum kernel_page {
    KERNEL_PAGE_NONE,
    KERNEL_PAGE_UPROBES,           /* the return probes' trampoline, then probed instructions */
    KERNEL_PAGE_UPROBE_TRAMPOLINE, /* what a probed nop calls, in place of a breakpoint */
    KERNEL_PAGE_VSYSCALL,
};

struct mapping {
    uint64_t start;
    uint64_t end;
    uint64_t offset;
    struct module *module; /* NULL for anonymous memory, which is taken to hold JIT code */
    enum kernel_page kernel_page;
    bool is_writable; /* kept up to date only in struct moved_code */
    bool is_gone;     /* /proc no longer lists it; it stays for the samples under way */
    /* The list's version and the time when this mapping replaced other code; else 0. */
    uint32_t replaced_version;
    uint64_t replaced_ns;
};

struct mappings {
    VECTOR(struct mapping) list;
    uint32_t version; /* goes up with every change */
};

void mappings_clear(struct mappings *mappings);
void mappings_deinit(struct mappings *mappings);
void mappings_copy(struct mappings *to, const struct mappings *from);

/* Returns whether it took the place of other code. */
bool mappings_add(struct mappings *mappings, const struct mapping_record *record,
                  struct module *module);
void mappings_drop_gone(struct mappings *mappings);

/* The index of the first mapping that ends after `address`. */
size_t mappings_search(const struct mappings *mappings, uint64_t address);
bool mappings_overlap(const struct mappings *mappings, uint64_t start, uint64_t end);
/* NULL if there is none. Valid until the next change. */
const struct mapping *mappings_find(const struct mappings *mappings, uint64_t address);

static inline uint64_t mapping_offset_of(const struct mapping *mapping, uint64_t address)
{
    return address - mapping->start + mapping->offset;
}
