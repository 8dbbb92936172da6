/*
 * Uploads the unwind rules and mapping tables that a slow-path sample lacked, so that the next one
 * is unwound in the kernel.
 */
#pragma once

#include "capture/engine/bpf/arena.h"
#include "capture/stack/user_stack.h"

/*
 * A listener that uploads the unwind page, or the inferred rule, of each frame that user space
 * unwinds.
 */
struct rule_listener tables_rule_listener(struct arena *arena);

/*
 * Uploads the mapping table that `process` had at `time_ns`. BPF uses it while `identity` matches.
 */
void tables_share_mappings(struct arena *arena, struct process *process,
                           const struct bpf_identity *identity, uint64_t time_ns);
void tables_withdraw_mappings(struct arena *arena, pid_t pid);
