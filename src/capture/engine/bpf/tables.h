/* Gives the kernel what a slow sample showed it to lack, so that the next one is fast. */
#pragma once

#include "capture/engine/bpf/arena.h"
#include "capture/stack/user_stack.h"

/* The pages, and the inferred rules, of the frames that user space unwinds. */
struct rule_listener tables_rule_listener(struct arena *arena);

/* The mappings that `process` had at `time_ns`, when it was what `identity` says. */
void tables_share_mappings(struct arena *arena, struct process *process,
                           const struct bpf_identity *identity, uint64_t time_ns);
void tables_withdraw_mappings(struct arena *arena, pid_t pid);
