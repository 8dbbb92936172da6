/* What stands at the pipeline's head besides the engine's counters. It needs the BPF engine. */
#pragma once

#include "capture/engine/engine.h"
#include "capture/kernel/bpf_program.h"
#include "capture/target/target.h"

struct source_context {
    const struct target *target;
    const source_list *sources;
    struct collector *collector;
    const struct bpf_programs *programs;
    int epoll_fd;
};

struct source_state {
    bool is_awaited;   /* a thread of the target is stopped until the next step */
    uint64_t lost;     /* how often, so far, it may have missed events */
    bool is_attaching; /* the recording should not start yet */
};

/* Embedded as the first member of each kind's own struct. */
struct event_source {
    const struct event_source_type *type;
};

struct event_source_type {
    const char *name;
    /* Asks for the BPF programs and settings that it needs. */
    void (*configure)(struct event_source *source, struct engine_options *options);
    /* After the engine is loaded, and before the target's processes are known. */
    struct error *(*open)(struct event_source *source, const struct source_context *context);
    /* May be NULL. For each scope that the engine attaches to. */
    struct error *(*attach)(struct event_source *source, const struct perf_scope *scope);
    /* May be NULL. Just before the command runs, or as sampling begins. */
    struct error *(*start)(struct event_source *source);
    /* After each drain, which has brought in all up to `time_ns`. */
    struct error *(*step)(struct event_source *source, uint64_t time_ns,
                          struct source_state *state);
    struct error *(*finish)(struct event_source *source, uint64_t time_ns);
    void (*free)(struct event_source *source);

    /* These may be NULL. Takes its own events in the profile's stead. `sample` is NULL for those
     * without a stack.
     */
    void (*on_sample)(struct event_source *source, const struct raw_sample *raw,
                      const struct process *process, const struct profile_sample *sample);
    /* Enters in the profile what has begun and not ended by the last step. */
    void (*divide)(struct event_source *source);
    /* The profile is about to be written. Enters what a kill would otherwise cost. */
    void (*save)(struct event_source *source);
    /* As collector_compact(), for the ids that it holds. */
    void (*compact)(struct event_source *source, struct transfer *transfer);
};
