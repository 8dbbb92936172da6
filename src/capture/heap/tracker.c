#include "capture/heap/tracker.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/clock.h"
#include "capture/heap/blind_spots.h"
#include "capture/heap/uncounted.h"
#include "capture/heap/wrapping.h"
#include "capture/probe/follower.h"
#include "profile/heap.h"

#define FLUSH_INTERVAL_NS (250 * NS_PER_MS)

struct tracker {
    struct event_source source;
    struct heap_options options;
    struct source_context context;
    struct ledger *ledger;
    struct uncounted uncounted;
    struct process_listener listener;
    struct follower *follower;
    uint64_t stepped_ns;
    uint64_t next_flush_ns;
};

static uint64_t elapsed(const struct tracker *tracker, uint64_t time_ns)
{
    return collector_elapsed_ns(tracker->context.collector, time_ns);
}

static double weight_of(const struct tracker *tracker, const struct raw_sample *raw)
{
    double weight;
    memcpy(&weight, &raw->weight_bits, sizeof(weight));
    if (raw->weight_bits)
        return weight >= 1 && weight < (double)UINT64_MAX ? weight : 1;

    uint64_t interval = raw->heap_event == HEAP_MAPPED ? 0 : tracker->options.sample_bytes;
    return raw->value < interval ? (double)interval / (double)MAX(raw->value, 1) : 1;
}

static void on_sample(struct event_source *source, const struct raw_sample *raw,
                      const struct process *process, const struct profile_sample *sample)
{
    struct tracker *tracker = (struct tracker *)source;
    struct ledger *ledger = tracker->ledger;
    uint64_t time_ns = elapsed(tracker, raw->time_ns);
    uint32_t space = process->serial;

    /* A child that was made past the library's wrappers does not know that it is left out. */
    const struct target *target = tracker->context.target;
    if (target->library && target->threads_only && process->pid != target->ids.items[0])
        return;

    if (sample) {
        struct ledger_block block = {space, raw->address, raw->value, weight_of(tracker, raw),
                                     raw->heap_event == HEAP_MAPPED};
        struct profile_context context =
            profile_context_of(tracker->context.collector->profile, sample);
        struct ledger_site site = {sample->thread, sample->stack, context.stop_reason};
        ledger_allocate(ledger, time_ns, &block, &site);
    } else if (raw->heap_event == HEAP_FREED) {
        ledger_release(ledger, time_ns, space, raw->address);
    } else if (raw->heap_event == HEAP_UNMAPPED) {
        uint64_t page = sysconf(_SC_PAGESIZE);
        ledger_unmap(ledger, time_ns, space, raw->address, (raw->value + page - 1) / page * page);
    } else if (raw->heap_event == HEAP_SET_ASIDE) {
        ledger_set_aside(ledger, time_ns, space, raw->task.tid, raw->address);
    } else if (raw->heap_event == HEAP_RESTORED) {
        ledger_restore(ledger, time_ns, space, raw->task.tid, raw->address);
    }
}

static void on_process(void *context, struct process *process, enum process_event event,
                       uint64_t time_ns)
{
    struct tracker *tracker = context;
    if (event == PROCESS_MAPPED)
        return;
    uncounted_on_end(&tracker->uncounted, process, event, time_ns);
    ledger_end_space(tracker->ledger, elapsed(tracker, time_ns), process->serial);
}

static void configure(struct event_source *source, struct engine_options *options)
{
    const struct tracker *tracker = (struct tracker *)source;
    options->want_heap = true;
    options->want_kernel = false;
    options->heap_interval = tracker->options.sample_bytes;
}

static void plan_file(const void *context, struct object *object, struct probe_plan *plan)
{
    const struct tracker *tracker = context;
    allocators_plan(&tracker->options.allocators, object, plan);
    wrapping_describe(object, plan);

    struct warnings *warnings = tracker->context.collector->warnings;
    blind_spots_warn(object, warnings);
    if (!allocators_found(plan))
        blind_spots_warn_if_stripped(object, warnings);
}

static struct error *open_tracker(struct event_source *source, const struct source_context *context)
{
    struct tracker *tracker = (struct tracker *)source;
    struct collector *collector = context->collector;
    tracker->context = *context;
    tracker->ledger = ledger_new(collector->profile);
    tracker->uncounted = (struct uncounted){.ledger = tracker->ledger,
                                            .sample_bytes = tracker->options.sample_bytes};
    tracker->listener = (struct process_listener){.context = tracker, .on_event = on_process};
    processes_listen(&collector->processes, &tracker->listener);

    AUTO_FREE char *interval = xformat("%" PRIu64, tracker->options.sample_bytes);
    if (tracker->options.sample_bytes)
        profile_set_property(collector->profile, PROFILE_SAMPLE_BYTES, interval);
    if (context->target->kind != TARGET_COMMAND)
        profile_set_property(collector->profile, PROFILE_HEAP_ATTACHED, "true");

    struct follower_options options = {.planner = {plan_file, tracker},
                                       .allows_missing = tracker->options.allows_missing};
    return follower_open(context, &options, &tracker->follower);
}

static struct error *start(struct event_source *source)
{
    follower_start(((struct tracker *)source)->follower);
    return NULL;
}

static bool has_allocator(__attribute__((unused)) const void *context,
                          const struct probe_plan *plan)
{
    return allocators_found(plan);
}

static struct error *check_found(const struct tracker *tracker)
{
    if (follower_has_let_go(tracker->follower) ||
        follower_has_plan(tracker->follower, has_allocator, NULL))
        return NULL;
    AUTO_FREE char *wanted = allocators_describe();
    return error_new("found no allocator in the target: looked in every file that it maps for %s; "
                     "a static program needs its symbols or its debug file",
                     wanted);
}

static void save(struct event_source *source)
{
    struct tracker *tracker = (struct tracker *)source;
    tracker->next_flush_ns = tracker->stepped_ns + FLUSH_INTERVAL_NS;
    ledger_flush(tracker->ledger, elapsed(tracker, tracker->stepped_ns));
}

static struct error *step(struct event_source *source, uint64_t time_ns, struct source_state *state)
{
    struct tracker *tracker = (struct tracker *)source;
    const struct collector *collector = tracker->context.collector;
    if (collector->start_ns && !tracker->options.allocators.with_mappings)
        uncounted_look(&tracker->uncounted, &collector->processes, time_ns);
    tracker->stepped_ns = time_ns;
    if (time_ns >= tracker->next_flush_ns && collector->start_ns)
        save(source);
    if (!tracker->follower)
        return NULL;

    TRY(follower_step(tracker->follower, state));

    /* A running process has mapped its allocator; a command may take its time. */
    bool has_looked = !state->is_attaching && tracker->context.target->kind == TARGET_PROCESSES;
    return has_looked && !collector->start_ns ? check_found(tracker) : NULL;
}

static struct error *finish(struct event_source *source, uint64_t time_ns)
{
    struct tracker *tracker = (struct tracker *)source;
    const struct collector *collector = tracker->context.collector;
    uncounted_finish(&tracker->uncounted, &collector->processes, time_ns,
                     tracker->options.allocators.with_mappings, collector->warnings);
    ledger_finish(tracker->ledger, elapsed(tracker, time_ns));
    AUTO_ERROR struct error *error = follower_finish(tracker->follower) ?: check_found(tracker);
    follower_free(TAKE(tracker->follower));
    return TAKE(error);
}

static void free_tracker(struct event_source *source)
{
    struct tracker *tracker = (struct tracker *)source;
    follower_free(tracker->follower);
    uncounted_deinit(&tracker->uncounted);
    if (tracker->ledger) {
        processes_stop_listening(&tracker->context.collector->processes, &tracker->listener);
        ledger_free(tracker->ledger);
    }
    free(tracker);
}

static const struct event_source_type heap_type = {
    .name = "the heap",
    .configure = configure,
    .open = open_tracker,
    .start = start,
    .step = step,
    .finish = finish,
    .free = free_tracker,
    .on_sample = on_sample,
    .save = save,
};

struct event_source *heap_tracker_new(const struct heap_options *options)
{
    struct tracker *tracker = xcalloc(1, sizeof(*tracker));
    tracker->source.type = &heap_type;
    tracker->options = *options;
    return &tracker->source;
}

struct ledger_totals heap_tracker_totals(const struct event_source *source)
{
    return ledger_totals(((const struct tracker *)source)->ledger);
}

bool heap_tracker_counts_mappings(const struct event_source *source)
{
    return ((const struct tracker *)source)->options.allocators.with_mappings;
}
