/* The USDT probes that a file lists in .note.stapsdt. */
#pragma once

#include "object/object.h"

/* The names point into the object. */
struct usdt_probe {
    const char *provider;
    const char *name;
    uint64_t address;
    uint64_t semaphore; /* its address, or 0 */
};

typedef VECTOR(struct usdt_probe) usdt_probe_list;

/* An error, which lacks the path, tells of damage; the probes before it are there. */
MUST_USE struct error *usdt_probes_read(const struct object *object, usdt_probe_list *probes);

/* The offsets that the kernel takes. The semaphore's is 0 if there is none. */
MUST_USE struct error *usdt_probe_offsets(const struct object *object,
                                          const struct usdt_probe *probe, uint64_t *offset,
                                          uint64_t *semaphore_offset);
