#include "capture/heap/tracker.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/clock.h"
#include "capture/heap/blind_spots.h"
#include "capture/heap/preload.h"
#include "capture/heap/preload_gaps.h"
#include "capture/heap/uncounted.h"
#include "capture/probe/follower.h"
#include "capture/probe/links.h"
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
    int_vector marker_fds;
    uint32_t preload_build_id; /* a string */
    struct preload_gaps preload_gaps;
    uint64_t next_flush_ns;
};

static uint64_t elapsed(const struct tracker *tracker, uint64_t time_ns)
{
    return collector_elapsed_ns(tracker->context.collector, time_ns);
}

static uint32_t without_preload_frames(const struct tracker *tracker, uint32_t stack)
{
    const struct profile *profile = tracker->context.collector->profile;
    for (; stack && tracker->preload_build_id; stack = profile->stacks.items[stack].parent) {
        const struct profile_frame *frame =
            &profile->frames.items[profile->stacks.items[stack].frame];
        if (frame->kind != FRAME_NATIVE ||
            profile->objects.items[frame->object].build_id != tracker->preload_build_id)
            break;
    }
    return stack;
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

    if (sample) {
        struct ledger_block block = {space, raw->address, raw->value, weight_of(tracker, raw),
                                     raw->heap_event == HEAP_MAPPED};
        struct ledger_site site = {sample->thread, without_preload_frames(tracker, sample->stack),
                                   sample->stop_reason};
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
    if (tracker->preload_build_id)
        preload_gaps_on_process(&tracker->preload_gaps, process, event);
    if (event == PROCESS_MAPPED)
        return;
    uncounted_on_end(&tracker->uncounted, process, event, time_ns);
    ledger_end_space(tracker->ledger, elapsed(tracker, time_ns), process->serial);
}

static void on_gate(struct event_source *source, struct task_id task, uint64_t gate)
{
    struct tracker *tracker = (struct tracker *)source;
    if (tracker->follower)
        follower_on_gate(tracker->follower, task, gate);
}

static void configure(struct event_source *source, struct engine_options *options)
{
    const struct tracker *tracker = (struct tracker *)source;
    options->want_heap = true;
    options->want_kernel = false;
    options->heap_interval = tracker->options.preload ? 0 : tracker->options.sample_bytes;
}

/* The library has no path by which to open it once a short process is gone, so it is opened now. */
static const struct module *keep_library_open(struct modules *modules, const struct object *library)
{
    struct mapping_record record = {.path = "/memfd:" PRELOAD_FILE_NAME,
                                    .build_id = library->build_id};
    struct file_views own_view = {.tids = {getpid()}, .count = 1};
    struct module *module = modules_find(modules, &record, &own_view);
    module->mapping_count++;
    return module;
}

/* The library's file is this run's own, so its probes need no process. */
static struct error *attach_markers(struct tracker *tracker)
{
    const struct preload *preload = tracker->options.preload;
    AUTO_OBJECT struct object *library = NULL;
    TRY(object_open(preload->fd, "the sampling library", &library));
    struct collector *collector = tracker->context.collector;
    tracker->preload_build_id = profile_string(collector->profile, library->build_id);
    const struct module *module = keep_library_open(&collector->processes.modules, library);
    tracker->preload_gaps = (struct preload_gaps){.library_build_id = module->build_id,
                                                  .warnings = collector->warnings};

    struct uprobe_request request = uprobe_request_for(tracker->context.programs, 0);
    request.file_fd = preload->fd;
    request.plan = &preload->plan;
    AUTO_VECTOR int_vector refused = {0};
    return error_wrap(uprobe_attach(&request, &tracker->marker_fds, &refused),
                      "cannot probe the sampling library");
}

static void plan_file(const void *context, struct object *object, struct probe_plan *plan)
{
    const struct tracker *tracker = context;
    allocators_plan(&tracker->options.allocators, object, plan);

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
    if (tracker->options.preload)
        return attach_markers(tracker);

    return follower_open(context, (struct probe_planner){plan_file, tracker},
                         tracker->options.allows_missing, &tracker->follower);
}

static struct error *check_found(const struct tracker *tracker)
{
    if (!tracker->follower || follower_has_let_go(tracker->follower) ||
        follower_has_plan(tracker->follower, allocators_found))
        return NULL;
    AUTO_FREE char *wanted = allocators_describe();
    return error_new("found no allocator in the target: looked in every file that it maps for %s; "
                     "a static program needs its symbols or its debug file",
                     wanted);
}

static struct error *step(struct event_source *source, uint64_t time_ns, struct source_state *state)
{
    struct tracker *tracker = (struct tracker *)source;
    const struct collector *collector = tracker->context.collector;
    if (collector->start_ns && !tracker->options.allocators.with_mappings)
        uncounted_look(&tracker->uncounted, &collector->processes, time_ns);
    if (time_ns >= tracker->next_flush_ns && collector->start_ns) {
        tracker->next_flush_ns = time_ns + FLUSH_INTERVAL_NS;
        ledger_flush(tracker->ledger, elapsed(tracker, time_ns));
    }
    if (!tracker->follower)
        return NULL;

    TRY(follower_step(tracker->follower, time_ns, state));

    /* A running process has mapped its allocator; a command may take its time. */
    bool has_looked = !state->is_attaching && tracker->context.target->kind == TARGET_PROCESSES;
    return has_looked && !collector->start_ns ? check_found(tracker) : NULL;
}

static struct error *finish(struct event_source *source, uint64_t time_ns)
{
    struct tracker *tracker = (struct tracker *)source;
    const struct collector *collector = tracker->context.collector;
    preload_gaps_finish(&tracker->preload_gaps);
    uncounted_finish(&tracker->uncounted, &collector->processes, time_ns, collector->warnings);
    ledger_finish(tracker->ledger, elapsed(tracker, time_ns));
    AUTO_ERROR struct error *error = check_found(tracker);
    follower_free(TAKE(tracker->follower));
    return TAKE(error);
}

static void free_tracker(struct event_source *source)
{
    struct tracker *tracker = (struct tracker *)source;
    follower_free(tracker->follower);
    preload_gaps_deinit(&tracker->preload_gaps);
    uncounted_deinit(&tracker->uncounted);
    perf_events_close(&tracker->marker_fds);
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
    .step = step,
    .finish = finish,
    .free = free_tracker,
    .on_sample = on_sample,
    .on_gate = on_gate,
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
