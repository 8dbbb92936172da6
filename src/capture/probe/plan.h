/* Which probes one file gets, and what became of every symbol that was wanted. */
#pragma once

#include "base/warnings.h"
#include "capture/kernel/uprobe_links.h"
#include "object/object.h"

enum probe_status {
    PROBE_ATTACHED,
    PROBE_ALIAS, /* its calls are seen by another symbol's probe, which `reason` names */
    PROBE_FAILED,
};

struct probe_outcome {
    char *symbol;
    enum probe_status status;
    char *reason; /* never NULL */
};

/* All zeros is empty. */
struct probe_plan {
    probe_vector probes;
    VECTOR(struct probe_outcome) outcomes;
    bool avoids_return_probes; /* input to the planner: they would harm */

    uint64_t events;          /* a bit for each event whose function or USDT probe the file has */
    bool may_run_unannounced; /* a probe may be hit in a new child before the library can ask */
    /* For the heap; see heap/wrapping.h. */
    bool can_be_wrapped;
    bool may_call_wrapped; /* it may get its blocks from another allocator */
    bool calls_unwrapped;  /* it imports an allocator's function that has no wrapper */
};

static inline void probe_plan_deinit(struct probe_plan *plan)
{
    vector_for_each (outcome, &plan->outcomes) {
        free(outcome->symbol);
        free(outcome->reason);
    }
    vector_deinit(&plan->outcomes);
    vector_deinit(&plan->probes);
}

static inline void probe_plan_add_outcome(struct probe_plan *plan, const char *symbol,
                                          enum probe_status status, const char *reason)
{
    vector_push(&plan->outcomes, (struct probe_outcome){xstrdup(symbol), status, xstrdup(reason)});
}

/* Adds to the plan. It runs on a worker, for several files at once. */
struct probe_planner {
    void (*plan)(const void *context, struct object *object, struct probe_plan *plan);
    const void *context;
};
