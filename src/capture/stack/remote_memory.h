/* Reads another process's memory without stopping it. All zeros is empty. */
#pragma once

#include "process/processes.h"

struct remote_memory {
    struct task_id task;
    struct table pages; /* by number */
    int denial;         /* the errno, if the kernel has refused access to any process */
};

void remote_memory_deinit(struct remote_memory *memory);

/* Whose memory is read from now on. It takes a thread, since the main one may have ended. */
void remote_memory_select(struct remote_memory *memory, struct task_id task);

/* Returns how many bytes could be read, from the first on. */
size_t remote_memory_copy(struct remote_memory *memory, uint64_t address, void *out, size_t size);

/*
 * For many small reads. These cache pages until another process is selected or
 * remote_memory_deinit() is called, so they miss later changes. What cannot be read comes back as
 * zeros.
 */
bool remote_memory_read(struct remote_memory *memory, uint64_t address, void *out, size_t size);
uint64_t remote_memory_word(struct remote_memory *memory, uint64_t address);
