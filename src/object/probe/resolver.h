/*
 * Finds an IFUNC's implementations by tracking which addresses each register of its resolver may
 * hold.
 */
#pragma once

#include "object/probe/step.h"

enum {
    RESOLVER_REGISTERS = 32, /* register 0 is the one that holds the return value */
    RESOLVER_MAX_CONSTANTS = 63
};

/* A set of values has bit n for constant n, and this one for anything else. */
#define RESOLVER_UNKNOWN (UINT64_C(1) << RESOLVER_MAX_CONSTANTS)

struct resolver_state {
    uint64_t registers[RESOLVER_REGISTERS];
};

struct resolver {
    struct probe_file *file;
    struct probe_function function;
    probe_address_list constants;
    probe_address_list pending;
    struct table states; /* an instruction's address → the struct resolver_state before it */
    uint64_t returned;
};

/* The set that holds this address alone. */
uint64_t resolver_constant(struct resolver *resolver, uint64_t value);
/* The set for what the loader puts into a GOT slot. */
uint64_t resolver_slot(struct resolver *resolver, uint64_t slot);

/* Defined for each architecture. Turns the state before an instruction into the one after it. */
void resolver_apply(struct resolver *resolver, const struct step *step,
                    struct resolver_state *state);
