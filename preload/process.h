/* This process's state in the protocol with hotwick: see abi.h. All calls keep errno. */
#pragma once

#include <stdbool.h>

#include "preload/abi.h"

/* board_ask(), with this process's flags added. It stores nothing, so it is safe after vfork. */
uint32_t process_ask(struct preload_slot *question);
/* Asks, waits until the uprobes are attached, and applies the answer to `settings`. */
void process_settle(enum preload_question question, uint32_t facts);
/* The same in a new child. After vfork it stores nothing, since the memory is the parent's. */
void process_settle_child(enum preload_question question);

/* Notes that the wrappers cannot see all of the allocator's calls. */
void process_want_probes(void);
bool process_wants_probes(void);
/* Notes that the allocator of the file at this address is wrapped, and so needs no uprobes. */
void process_add_wrapped(uintptr_t address);
