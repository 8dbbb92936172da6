/* Finds the places in the kernel that tracepoint and kprobe events name. */
#pragma once

#include "capture/event/event.h"
#include "capture/kernel/functions.h"
#include "capture/kernel/link.h"

/* The kernel sets and removes them one by one, and each slows every process that passes it. */
enum {
    MAX_KERNEL_PROBES = 1000
};

struct kernel_probe {
    uint32_t event;       /* its index */
    const char *module;   /* or NULL */
    const char *symbol;   /* a function with its offset, or "SYSTEM:NAME" */
    const char *alias_of; /* the symbol of the event's earlier probe at this place, or NULL */
    bool is_ambiguous;    /* others have its name, and its address is hidden */
    struct kernel_site site;
};

/* All zeros is empty. */
struct kernel_plan {
    VECTOR(struct kernel_probe) probes; /* in the order of the events */
    struct kernel_functions functions;
    struct intern symbols;
    /* If it is lent, a tracepoint's id is not the kernel's, and only tells it from the others. */
    struct kernel_access *access;
    struct intern tracepoints;
};

/*
 * Attaches nothing, and passes over events of other kinds. An error adds no probe, and does not
 * name the event. Its code is ENOENT if this kernel lacks what the event names.
 */
MUST_USE struct error *kernel_plan_add(struct kernel_plan *plan, const struct event *event,
                                       uint32_t index);
void kernel_plan_deinit(struct kernel_plan *plan);
