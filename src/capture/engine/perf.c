/* The perf engine needs no BPF: each sample brings a copy of the stack, which is unwound at once.
 */
#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "capture/engine/engine.h"
#include "capture/stack/registers.h"

enum {
    MAX_RING_BYTES = 8 << 20,
    MIN_RING_BYTES = 64 << 10,
    /* A record has at most 65,535 bytes, and the kernel leaves no room for what follows the copy.
     */
    MAX_COPY_BYTES = 65528 - 512 - PERF_MAX_STACK_DEPTH * 8,
    MIN_SAMPLES_PER_RING = 16,
};

#define IDLE_INTERVAL_NS (100 * NS_PER_MS)

struct perf_state {
    struct engine engine;
    struct perf_rings rings;
    bool counts_loss; /* the events can be asked; else only the rings' records tell */
    bool has_cgroups;
    uint64_t lost_in_records;
    uint64_t lost_by_hardware;
};

static void perf_close(struct engine *engine)
{
    struct perf_state *state = (struct perf_state *)engine;
    perf_rings_deinit(&state->rings);
    table_deinit(&engine->counters_by_id);
    free(state);
}

static struct error *perf_open(const struct engine_options *options, struct engine **engine)
{
    if (options->cgroup_fd)
        return error_new("this cgroup has no perf_event controller; use the BPF engine, or give "
                         "its folder in the hierarchy that has that controller");

    struct perf_state *state = xcalloc(1, sizeof(*state));
    state->engine =
        (struct engine){.type = &perf_engine, .options = *options, .events = &state->rings.events};
    state->counts_loss = state->has_cgroups = true;

    struct perf_rings_options rings = {.max_bytes = MAX_RING_BYTES,
                                       .min_bytes = MIN_RING_BYTES,
                                       .is_for_cpus = target_is_wide(options->target),
                                       .epoll_fd = options->epoll_fd};
    struct error *error = perf_rings_init(&state->rings, &rings);
    if (error)
        perf_close(&state->engine);
    else
        *engine = &state->engine;
    return error;
}

static struct error *open_events(struct engine *engine, const struct counter *counter,
                                 const struct perf_scope *scope)
{
    struct perf_state *state = (struct perf_state *)engine;
    struct perf_event_attr attribute = engine_attribute(&engine->options, counter, scope);
    /* With PERIOD, a software event of fixed period would overflow at every count. */
    attribute.sample_type = PERF_SAMPLE_CALLCHAIN | (counter->period ? 0 : PERF_SAMPLE_PERIOD);
    attribute.exclude_callchain_user = true;
    attribute.exclude_callchain_kernel = !engine->options.want_kernel;
    if (engine->options.want_user) {
        attribute.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
        attribute.sample_regs_user = registers_perf_mask;
        attribute.sample_stack_user =
            MIN(state->rings.ring_bytes / MIN_SAMPLES_PER_RING, MAX_COPY_BYTES);
    }

    attribute.sample_max_stack = engine->options.max_kernel_frames;

    /* Kernels before 6.0 refuse the first, and those without CONFIG_CGROUP_PERF the second. */
    for (;;) {
        struct perf_event_attr attempt = attribute;
        attempt.read_format |= state->counts_loss ? PERF_FORMAT_LOST : 0;
        attempt.sample_type |= state->has_cgroups ? PERF_SAMPLE_CGROUP : 0;
        struct error *error = perf_rings_attach(&state->rings, &attempt, scope);
        if (!error || error->code != EINVAL || state->rings.events.count || !state->has_cgroups)
            return error;

        error_free(error);
        state->has_cgroups = state->counts_loss;
        state->counts_loss = false;
    }
}

static struct error *perf_attach(struct engine *engine, const struct counter *counter,
                                 const struct perf_scope *scope)
{
    size_t first = engine->events->count;
    struct error *error = open_events(engine, counter, scope);
    for (size_t i = first; i < engine->events->count; i++) {
        uint64_t id;
        if (!ioctl(engine->events->items[i], PERF_EVENT_IOC_ID, &id))
            table_set_pointer(&engine->counters_by_id, id, (void *)counter);
    }
    return error;
}

static void read_kernel_frames(const struct perf_state *state, struct cursor *body,
                               struct raw_sample *sample)
{
    uint64_t count = cursor_u64(body);
    struct bytes chain = cursor_bytes(body, MIN(count, UINT16_MAX) * sizeof(uint64_t));
    if (chain.size <= sizeof(uint64_t))
        return;

    /* The first entry only says that the kernel's frames follow. */
    sample->kernel_frames = (const uint64_t *)chain.data + 1;
    sample->kernel_count = count - 1;
    sample->kernel_stack_cut = sample->kernel_count >= state->engine.options.max_kernel_frames;
}

static void read_user_stack(struct cursor *body, struct raw_sample *sample,
                            struct unwind_region *region)
{
    uint64_t abi = cursor_u64(body);
    if (abi == PERF_SAMPLE_REGS_ABI_NONE) {
        cursor_u64(body); /* the size of no stack */
        return;
    }
    registers_from_perf(sample, body);
    sample->is_32_bit |= abi == PERF_SAMPLE_REGS_ABI_32;

    struct bytes room = cursor_bytes(body, cursor_u64(body));
    uint64_t used = room.size ? cursor_u64(body) : 0;
    *region = (struct unwind_region){sample->registers.values[UNWIND_REGISTER_SP], room.data,
                                     MIN(used, room.size)};
    sample->memory = (struct unwind_memory){.regions = region, .region_count = 1};

    /*
     * Once exit has taken a thread's memory, the kernel makes no room for a copy. And a thread that
     * has just made a call has a stack, unless exec or exit has taken it away.
     */
    bool has_none =
        sample->in_kernel && !used && (!room.size || registers_in_system_call(&sample->registers));
    if (!has_none && sample->registers.values[UNWIND_REGISTER_PC])
        sample->stop = UNWIND_NEEDS_USER_SPACE;
}

static void on_sample(struct perf_state *state, struct perf_record *record)
{
    const struct engine_options *options = &state->engine.options;
    struct cursor *body = &record->body;
    struct raw_sample sample = {
        .in_kernel = (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL,
        .cpu = 1 + record->cpu,
        .stop = UNWIND_COMPLETE,
    };
    sample.task.pid = (pid_t)cursor_u32(body);
    sample.task.tid = (pid_t)cursor_u32(body);
    sample.time_ns = cursor_u64(body);
    uint64_t id = cursor_u64(body);
    sample.source = options->want_source ? id : 0;
    const struct counter *counter = engine_counter_of(&state->engine, id);
    sample.lane = table_key(counter->series, record->cpu);
    sample.value = counter->period ?: cursor_u64(body);
    read_kernel_frames(state, body, &sample);

    struct unwind_region region;
    if (options->want_user)
        read_user_stack(body, &sample, &region);
    if (state->has_cgroups)
        sample.cgroup_id = cursor_u64(body);

    sideband_advance(options->sideband, sample.time_ns);
    if (engine_weigh(&state->engine, counter, &sample) &&
        collector_add(options->collector, &sample, NULL))
        state->engine.slow_path++;
}

/* A ring reports a loss only with its next record, which may never come. */
static uint64_t lost_by_events(const struct perf_state *state)
{
    uint64_t lost = 0;
    vector_for_each (fd, &state->rings.events) {
        uint64_t values[4]; /* the count, a hardware counter's two times, and the loss */
        ssize_t size = state->counts_loss ? read(*fd, values, sizeof(values)) : 0;
        if (size > 0)
            lost += values[size / sizeof(*values) - 1];
    }
    return lost;
}

static uint64_t perf_drain(struct engine *engine, uint64_t until_ns)
{
    struct perf_state *state = (struct perf_state *)engine;
    perf_rings_refresh(&state->rings);
    sideband_refresh(engine->options.sideband);

    struct perf_record record;
    while (perf_rings_next(&state->rings, until_ns, &record)) {
        if (record.type == PERF_RECORD_SAMPLE) {
            on_sample(state, &record);
        } else if (record.type == PERF_RECORD_LOST) {
            cursor_u64(&record.body); /* the event's id */
            state->lost_in_records += cursor_u64(&record.body);
        } else if (record.type == PERF_RECORD_LOST_SAMPLES) {
            state->lost_by_hardware += cursor_u64(&record.body);
        } else if (record.type == PERF_RECORD_THROTTLE) {
            engine->throttles++;
        }
    }
    sideband_advance(engine->options.sideband, until_ns);
    engine->options.collector->processes.changed.count = 0;

    uint64_t at_end = until_ns == UINT64_MAX ? lost_by_events(state) : 0;
    engine->lost = MAX(state->lost_in_records, at_end) + state->lost_by_hardware;
    return IDLE_INTERVAL_NS;
}

const struct engine_type perf_engine = {"perf", perf_open, perf_close, perf_attach, perf_drain};
