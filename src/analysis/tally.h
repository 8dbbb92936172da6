/* The counts and lists that `hotwick info` shows, as text or as JSON. */
#pragma once

#include "profile/profile.h"

struct name_count {
    const char *name;
    uint64_t samples;
    const char *container; /* for a cgroup; "" if it is in none */
};

typedef VECTOR(struct name_count) name_counts;

/* Puts the commonest first. */
void tally_rank(name_counts *counts);

struct tally {
    uint64_t samples;
    uint64_t truncated;
    name_counts stops; /* these three are ranked */
    name_counts cgroups;
    name_counts containers;
    VECTOR(uint64_t) cpus;                      /* the samples of each, by its number */
    VECTOR(const char *) events;                /* each once */
    VECTOR(struct profile_property) properties; /* the last value of each key */
};

void tally_init(struct tally *tally, const struct profile *profile);
void tally_deinit(struct tally *tally);
#define AUTO_TALLY CLEANUP(tally_deinit)
