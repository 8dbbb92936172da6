/* Finishes a sample's user stack, with the mappings that its process had at that moment. */
#pragma once

#include "capture/stack/remote_runtime.h"

/* Is told of each rule that user space had to look up. `offset` is in the module's file. */
struct rule_listener {
    void *context;
    void (*on_rule)(void *context, struct module *module, uint64_t offset, union unwind_rule rule,
                    bool inferred);
};

/*
 * Fills `stack`, and returns UNWIND_COMPLETE or why it is short. `stepper` has begun its steps; if
 * it is NULL, generated code is unwound by its frame pointers.
 */
enum unwind_stop user_stack_resolve(const struct raw_sample *sample, struct process *process,
                                    const struct rule_listener *listener,
                                    struct remote_runtime *stepper, struct unwind_stack *stack);
