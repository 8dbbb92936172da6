/* What this process has told hotwick of itself, and what it was told. All calls keep errno. */
#pragma once

#include <stdbool.h>

#include "preload/abi.h"

/* Asks, with the process's facts. It changes nothing, so it is safe after vfork. */
uint32_t process_ask(struct preload_slot *question);
/* Waits for the probes that are due, and acts on the answer. */
void process_settle(enum preload_question question, uint32_t facts);
/* For a new child. One of vfork shares its parent's memory. */
void process_settle_child(enum preload_question question);

/* Notes that the wrappers cannot see all of the allocator's calls. */
void process_want_probes(void);
bool process_wants_probes(void);
/* Notes that the wrappers stand for the allocator of the file at this address. */
void process_add_wrapped(uintptr_t address);
