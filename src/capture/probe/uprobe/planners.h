/* Plans one event's probes in one file. Any thread may call these. */
#pragma once

#include "capture/event/event.h"
#include "capture/probe/plan.h"
#include "capture/probe/uprobe/spelling.h"

struct hit_request {
    const struct event *event;
    uint32_t index;
    const struct speller *speller; /* or NULL */
};

/*
 * Each adds an outcome for everything that the event names. An error, which names the file and
 * near names, means that there is no such thing.
 */
MUST_USE struct error *functions_plan_hits(const struct hit_request *request, struct object *object,
                                           struct probe_plan *plan);
MUST_USE struct error *markers_plan_hits(const struct hit_request *request, struct object *object,
                                         struct probe_plan *plan);

static inline struct error *hits_plan(const struct hit_request *request, struct object *object,
                                      struct probe_plan *plan)
{
    return request->event->kind == EVENT_USDT ? markers_plan_hits(request, object, plan)
                                              : functions_plan_hits(request, object, plan);
}

static inline struct error *hits_first_failure(const struct probe_plan *plan,
                                               const struct object *object)
{
    vector_for_each (outcome, &plan->outcomes) {
        if (outcome->status == PROBE_FAILED)
            return error_new("cannot probe %s in %s: %s", outcome->symbol, object->path,
                             outcome->reason);
    }
    return NULL;
}

/* For the outcome that is added next. */
static inline void hit_add_probe(const struct hit_request *request, struct probe_plan *plan,
                                 uint64_t offset, uint64_t semaphore_offset)
{
    vector_push(&plan->probes, (struct probe){.program = PROBE_HIT,
                                              .offset = offset,
                                              .semaphore_offset = semaphore_offset,
                                              .cookie = request->index,
                                              .outcome = plan->outcomes.count + 1});
}
