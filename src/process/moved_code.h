/*
 * To run from huge pages, a program copies its code to anonymous memory at the same address. Such
 * memory counts as the file's for as long as it holds the file's bytes, and else as JIT code.
 *
 * A read-only copy changes only with a mapping record. A writable one can change at any moment, so
 * it gives a sample the file's names only if it still matched after that sample was taken.
 */
#pragma once

#include "process/mappings.h"

/* All zeros is a process that has moved nothing. */
struct moved_code {
    struct mappings originals; /* file code that anonymous memory has replaced */
    uint64_t since_ns;         /* when that memory last changed, by the kernel's records */
    uint64_t due_ns;           /* for the next comparison */
    uint64_t compared_ns;      /* when the last comparison of all originals began */
};

/* The process's memory is read through `tid`, or `pid` once that has ended. `map` gets results. */
struct moved_code_reader {
    pid_t pid;
    pid_t tid;
    void (*map)(void *context, const struct mapping_record *record, struct module *module);
    void *context;
    struct warnings *warnings; /* or NULL */
};

void moved_code_copy(struct moved_code *to, const struct moved_code *from);

/* Gives a new mapping to the reader's `map`, split where anonymous memory copies a file's code. */
void moved_code_on_map(struct moved_code *moved, const struct mappings *present,
                       const struct mapping_record *record, struct module *module,
                       const struct moved_code_reader *reader);

/* For a process that was read from /proc: the file's other mappings tell where its code was. */
void moved_code_find(struct moved_code *moved, const struct mappings *present,
                     struct modules *modules, const struct moved_code_reader *reader);

/* Call it before each sample, with its time. It compares again if that is needed or due. */
void moved_code_check(struct moved_code *moved, const struct moved_code_reader *reader,
                      uint64_t sample_ns);
bool moved_code_is_writable(const struct moved_code *moved);
