/* Gives one profile's entries their ids in another, and adds each there on first use. */
#pragma once

#include "profile/profile.h"

/* Set the first members, and leave the rest zero. Neither profile may change by other hands. */
struct transfer {
    struct profile *into;
    const struct profile *from;
    /* They come from different runs, so only a name or build id shows that two things are one. */
    bool is_foreign;
    /* Unless NULL, gives the serial number in `into` for the process of a thread of `from`. */
    uint32_t (*process_serial)(void *context, const struct profile_thread *thread);
    void *context;

    /* id in `from` → id in `into` + 1 */
    struct table strings;
    struct table objects;
    struct table frames;
    struct table stacks;
    struct table threads;
    struct table series;
    struct table contexts;
    struct table runtimes;             /* object in `from` → its last runtime + 1 */
    VECTOR(uint32_t) earlier_runtimes; /* by runtime: the one before it in its object + 1 */
    struct table known_runtimes;       /* by object and kind in `into` */
    VECTOR(uint32_t) path;
};

void transfer_deinit(struct transfer *transfer);
#define AUTO_TRANSFER CLEANUP(transfer_deinit)

uint32_t transfer_string(struct transfer *transfer, uint32_t id);
/* Brings the object's runtimes along. */
uint32_t transfer_object(struct transfer *transfer, uint32_t id);
uint32_t transfer_frame(struct transfer *transfer, uint32_t id);
uint32_t transfer_stack(struct transfer *transfer, uint32_t id);
uint32_t transfer_thread(struct transfer *transfer, uint32_t id);
uint32_t transfer_series(struct transfer *transfer, uint32_t id);
/* Returns the entry for the caller to add. Its series is left as it is. */
struct profile_sample transfer_sample(struct transfer *transfer, struct profile_sample sample);
/* Adds all series, in their order, and all properties. */
void transfer_description(struct transfer *transfer);
/* Adds all probes and warnings. */
void transfer_remarks(struct transfer *transfer);
