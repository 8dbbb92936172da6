/* The probes of one process. They are attached on the pool, since the kernel may block for long. */
#pragma once

#include "capture/probe/files.h"
#include "capture/probe/links.h"
#include "process/processes.h"

struct attachment_file {
    struct probed_file *file;
    uint64_t start; /* of the mapping */
    uint64_t end;
    int_vector refused;
    struct error *error;
};

struct attachment {
    struct job job;
    struct probed_files *files;
    struct uprobe_request request; /* all but the file and the plan */
    struct table seen;             /* mappings */
    bool is_withdrawn;

    /* While `is_running`, these are the worker's. */
    VECTOR(struct attachment_file) batch;
    struct intern inodes;
    int_vector fds;
    bool is_running;
};

struct attachment *attachment_new(struct probed_files *files, const struct uprobe_request *request);
/* It must not be running. */
void attachment_free(struct attachment *attachment, struct uprobe_closer *closer);

/* Starts on the mappings that it has not seen. Returns whether all of them have their probes. */
bool attachment_update(struct attachment *attachment, const struct mappings *mappings);
/* Starts to take all probes off, for good. Returns whether the kernel has done so. */
bool attachment_withdraw(struct attachment *attachment);
