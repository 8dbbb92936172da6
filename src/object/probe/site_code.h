/* The private interface between site.c and each architecture's decoder. */
#pragma once

#include "object/probe/site.h"

enum {
    PROBE_MAX_INSTRUCTIONS = 1 << 16 /* in one walk through a function */
};

/* The function or cold part around `address`: `function` itself, else by CFI, else empty. */
struct code_range probe_file_range(struct probe_file *file, struct probe_function function,
                                   uint64_t address);
/* The function that the loader puts into this GOT slot. */
bool probe_file_slot(struct probe_file *file, uint64_t slot, struct probe_callee *callee);

/* Sets a bit for each offset in the file to which a jump in `code`, which is at `offset`, leads. */
typedef void probe_target_marker(struct bytes code, uint64_t offset, uint8_t *marks);
bool probe_file_is_far_target(struct probe_file *file, uint64_t address, probe_target_marker *mark);

/*
 * Defined for each architecture. Whether code outside the function may jump past its entry, up to
 * `site`.
 */
bool probe_file_has_intruder(struct probe_file *file, struct probe_function function,
                             uint64_t site);

/* Appends the addresses that an IFUNC's resolver can return. */
MUST_USE struct error *probe_resolver_results(struct probe_file *file,
                                              struct probe_function resolver,
                                              probe_address_list *results);
