#include "capture/event/waiting.h"

#include "base/clock.h"
#include "capture/event/blocked.h"

/* The record of a switch follows its sample this soon. */
#define OWN_RECORD_NS NS_PER_MS
/* What is younger stays out of the file, since it may yet turn out to be a wait for a CPU. */
#define SAVE_AGE_NS (300 * NS_PER_MS)
#define RUNNABLE_NAME "[waiting for CPU]"

enum {
    MAX_RING_BYTES = 2 << 20,
    MIN_RING_BYTES = 64 << 10,
    MAX_RECORD_BYTES = 128, /* an exit's, after a record of loss */
    RUNNABLE_OBJECT = 1
};

/* A thread's last off-CPU interval. It enters the profile when the next gives its run delay. */
struct offcpu_interval {
    struct profile_sample sample;
    uint64_t left_ns;
    uint64_t entered_ns; /* the profile has it up to here */
    uint64_t back_ns;    /* 0 while it lasts */
    uint64_t run_delay_ns;
    bool is_snapshot;
    bool was_preempted;
    bool is_doubtful; /* it began while records were lost, so its end may be among them */
};

struct waiting {
    struct event_source source;
    VECTOR(uint32_t) series;
    struct engine_options engine;
    struct source_context context;
    struct perf_rings switches;
    pid_vector attached;
    struct table intervals; /* by tid */
    uint32_t runnable_frame;
    uint64_t stepped_ns;
    uint64_t lossy_until_ns;
    uint64_t lost;
};

static void count_lost(struct waiting *waiting)
{
    if (!waiting->lost++)
        warnings_add(waiting->context.collector->warnings,
                     "threads switched faster than could be read, and some waits are lost; "
                     "record fewer processes");
}

static void add_sample(struct waiting *waiting, struct profile_sample sample, uint64_t start_ns,
                       uint64_t length_ns)
{
    struct collector *collector = waiting->context.collector;
    sample.time_ns = collector_elapsed_ns(collector, start_ns);
    sample.value = length_ns;
    vector_for_each (series, &waiting->series) {
        sample.series = *series;
        vector_push(&collector->profile->samples, sample);
    }
}

static void enter(struct waiting *waiting, const struct offcpu_interval *interval, uint64_t end_ns,
                  uint64_t run_delay_ns)
{
    if (interval->is_doubtful) {
        if (interval->sample.count)
            count_lost(waiting);
        return;
    }

    uint64_t length_ns = MAX(end_ns, interval->entered_ns) - interval->entered_ns;
    if (!length_ns && !interval->sample.count)
        return;

    uint64_t runnable_ns = interval->was_preempted ? length_ns : MIN(run_delay_ns, length_ns);
    uint64_t asleep_ns = length_ns - runnable_ns;

    /* One off-CPU interval is one sample, however it is divided. */
    struct profile_sample sample = interval->sample;
    if (asleep_ns || !runnable_ns) {
        add_sample(waiting, sample, interval->entered_ns, asleep_ns);
        sample.count = 0;
    }
    if (runnable_ns) {
        sample.stack = profile_stack(waiting->context.collector->profile, sample.stack,
                                     waiting->runnable_frame);
        add_sample(waiting, sample, interval->entered_ns + asleep_ns, runnable_ns);
    }
}

static void enter_last(struct waiting *waiting, pid_t tid, uint64_t time_ns)
{
    AUTO_FREE struct offcpu_interval *interval = table_get_pointer(&waiting->intervals, tid);
    if (interval)
        enter(waiting, interval, interval->back_ns ?: time_ns, 0);
    table_remove(&waiting->intervals, tid);
}

static void on_record(struct waiting *waiting, struct perf_record *record)
{
    struct cursor *body = &record->body;
    if (record->type == PERF_RECORD_EXIT) {
        cursor_skip(body, 2 * sizeof(uint32_t));
        enter_last(waiting, (pid_t)cursor_u32(body), record->time_ns);
        return;
    }
    if (record->type != PERF_RECORD_SWITCH && record->type != PERF_RECORD_SWITCH_CPU_WIDE)
        return;

    /* Past the other thread's ids, where there are any, and this one's pid. */
    cursor_skip(body, (record->type == PERF_RECORD_SWITCH ? 1 : 3) * sizeof(uint32_t));
    struct offcpu_interval *interval = table_get_pointer(&waiting->intervals, cursor_u32(body));
    if (!interval || interval->back_ns || record->time_ns < interval->left_ns)
        return;
    if (record->misc & PERF_RECORD_MISC_SWITCH_OUT) {
        interval->was_preempted = record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
        interval->is_doubtful &= record->time_ns > interval->left_ns + OWN_RECORD_NS;
    } else {
        interval->back_ns = record->time_ns;
    }
}

static void advance(struct waiting *waiting, uint64_t time_ns)
{
    for (struct perf_record record; perf_rings_next(&waiting->switches, time_ns, &record);) {
        on_record(waiting, &record);
        if (record.precedes_loss)
            waiting->lossy_until_ns = clock_now_ns();
    }
}

static void on_sample(struct event_source *source, const struct raw_sample *raw,
                      const struct process *process, const struct profile_sample *sample)
{
    (void)process;
    struct waiting *waiting = (struct waiting *)source;
    if (raw->series != SERIES_OF_SWITCHES || raw->task.tid <= 0)
        return;

    /* The record of the thread's return was written before this sample, but maybe not noted. */
    struct offcpu_interval *interval = table_get_pointer(&waiting->intervals, raw->task.tid);
    if (interval && !raw->is_snapshot) {
        if (!interval->back_ns)
            perf_rings_refresh(&waiting->switches);
        advance(waiting, raw->time_ns);
        interval = table_get_pointer(&waiting->intervals, raw->task.tid);
    }

    if (!interval) {
        interval = xmalloc(sizeof(*interval));
        table_set_pointer(&waiting->intervals, raw->task.tid, interval);
    } else if (interval->back_ns) {
        enter(waiting, interval, interval->back_ns,
              interval->is_snapshot ? 0 : raw->run_delay_ns - interval->run_delay_ns);
    } else if (!interval->is_snapshot) {
        count_lost(waiting);
    }
    *interval = (struct offcpu_interval){.sample = *sample,
                                         .left_ns = raw->time_ns,
                                         .entered_ns = raw->time_ns,
                                         .run_delay_ns = raw->run_delay_ns,
                                         .is_snapshot = raw->is_snapshot,
                                         .is_doubtful = raw->time_ns < waiting->lossy_until_ns};
}

static void configure(struct event_source *source, struct engine_options *options)
{
    options->want_switches = true;
    ((struct waiting *)source)->engine = *options;
}

static struct error *open_waiting(struct event_source *source, const struct source_context *context)
{
    struct waiting *waiting = (struct waiting *)source;
    struct profile *profile = context->collector->profile;
    waiting->context = *context;
    waiting->runnable_frame = profile_frame(profile, FRAME_UNKNOWN, RUNNABLE_OBJECT, 0);
    profile_name_frame(profile, waiting->runnable_frame, 0,
                       &(struct profile_name){.function = profile_string(profile, RUNNABLE_NAME)},
                       1);

    struct perf_rings_options rings = {.access = context->target->access,
                                       .max_bytes = MAX_RING_BYTES,
                                       .min_bytes = MIN_RING_BYTES,
                                       .record_bytes = MAX_RECORD_BYTES,
                                       .is_for_cpus = target_is_wide(context->target),
                                       .epoll_fd = context->epoll_fd};
    return perf_rings_init(&waiting->switches, &rings);
}

static struct error *attach(struct event_source *source, const struct perf_scope *scope)
{
    struct waiting *waiting = (struct waiting *)source;
    struct perf_event_attr attribute =
        perf_event_attribute(scope, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
    attribute.exclude_kernel = attribute.context_switch = attribute.task = true;
    /* With a side band that sifts, the CPUs have these records too. */
    if (scope->tid < 0 || !waiting->engine.sideband->sifts)
        TRY(perf_rings_attach(&waiting->switches, &attribute, scope));
    if (!scope->start_at_exec && scope->tid > 0)
        vector_push(&waiting->attached, scope->tid);
    return NULL;
}

static struct error *start(struct event_source *source)
{
    struct waiting *waiting = (struct waiting *)source;
    struct collector *collector = waiting->context.collector;
    enum target_kind kind = waiting->context.target->kind;
    if (kind == TARGET_COMMAND)
        return NULL;

    perf_events_enable(&waiting->switches.events, true);
    if (kind == TARGET_CGROUP || kind == TARGET_MACHINE) {
        table_for_each (entry, &collector->processes.by_tid)
            vector_push(&waiting->attached, (pid_t)entry->key);
    }
    blocked_collect(&(struct blocked_options){.context = &waiting->context,
                                              .tids = &waiting->attached,
                                              .series = SERIES_OF_SWITCHES,
                                              .time_ns = collector->start_ns,
                                              .want_user = waiting->engine.want_user,
                                              .want_kernel = waiting->engine.want_kernel,
                                              .want_runtimes = waiting->engine.want_runtimes});
    return NULL;
}

static struct error *step(struct event_source *source, uint64_t time_ns, struct source_state *state)
{
    struct waiting *waiting = (struct waiting *)source;
    perf_rings_refresh(&waiting->switches);
    advance(waiting, time_ns);
    waiting->stepped_ns = time_ns;
    state->lost += waiting->lost;
    return NULL;
}

static void enter_part(struct waiting *waiting, struct offcpu_interval *interval, uint64_t end_ns)
{
    enter(waiting, interval, end_ns, 0);
    interval->entered_ns = MAX(interval->entered_ns, end_ns);
    interval->sample.count = 0;
}

static void enter_all(struct waiting *waiting, uint64_t time_ns)
{
    table_for_each (entry, &waiting->intervals) {
        struct offcpu_interval *interval = entry->pointer;
        enter_part(waiting, interval, interval->back_ns ?: time_ns);
    }
}

static void save(struct event_source *source)
{
    struct waiting *waiting = (struct waiting *)source;
    uint64_t until_ns = waiting->stepped_ns - MIN(waiting->stepped_ns, SAVE_AGE_NS);
    table_for_each (entry, &waiting->intervals) {
        struct offcpu_interval *interval = entry->pointer;
        bool may_have_ended = !interval->back_ns && interval->left_ns < waiting->lossy_until_ns;
        if (interval->entered_ns < until_ns && !may_have_ended)
            enter_part(waiting, interval, MIN(interval->back_ns ?: until_ns, until_ns));
    }
}

static void divide(struct event_source *source)
{
    struct waiting *waiting = (struct waiting *)source;
    enter_all(waiting, waiting->stepped_ns);

    /* A thread whose exit record was lost would otherwise wait in every slice to come. */
    AUTO_VECTOR pid_vector gone = {0};
    table_for_each (entry, &waiting->intervals) {
        if (!table_get(&waiting->context.collector->processes.by_tid, entry->key))
            vector_push(&gone, (pid_t)entry->key);
    }
    vector_for_each (tid, &gone)
        enter_last(waiting, *tid, waiting->stepped_ns);
}

static void compact(struct event_source *source, struct transfer *transfer)
{
    struct waiting *waiting = (struct waiting *)source;
    waiting->runnable_frame = transfer_frame(transfer, waiting->runnable_frame);
    table_for_each (entry, &waiting->intervals) {
        struct offcpu_interval *interval = entry->pointer;
        interval->sample = transfer_sample(transfer, interval->sample);
    }
}

static struct error *finish(struct event_source *source, uint64_t time_ns)
{
    struct waiting *waiting = (struct waiting *)source;
    perf_events_enable(&waiting->switches.events, false);
    perf_rings_refresh(&waiting->switches);
    advance(waiting, time_ns);
    enter_all(waiting, time_ns);
    return NULL;
}

static void free_waiting(struct event_source *source)
{
    struct waiting *waiting = (struct waiting *)source;
    table_for_each (entry, &waiting->intervals)
        free(entry->pointer);
    table_deinit(&waiting->intervals);
    perf_rings_deinit(&waiting->switches);
    vector_deinit(&waiting->attached);
    vector_deinit(&waiting->series);
    free(waiting);
}

static const struct event_source_type waiting_type = {
    .name = "waiting time",
    .configure = configure,
    .open = open_waiting,
    .attach = attach,
    .start = start,
    .step = step,
    .finish = finish,
    .free = free_waiting,
    .on_sample = on_sample,
    .divide = divide,
    .save = save,
    .compact = compact,
};

struct event_source *waiting_new(const event_list *events, counter_list *counters)
{
    struct waiting waiting = {.source = {&waiting_type}};
    vector_for_each (event, events) {
        if (event->kind == EVENT_OFFCPU || event->kind == EVENT_WALL)
            vector_push(&waiting.series, event - events->items);
    }
    if (!waiting.series.count)
        return NULL;

    vector_push(counters, (struct counter){.type = PERF_TYPE_SOFTWARE,
                                           .config = PERF_COUNT_SW_CONTEXT_SWITCHES,
                                           .period = 1,
                                           .series = SERIES_OF_SWITCHES});
    return xmemdup(&waiting, sizeof(waiting));
}
