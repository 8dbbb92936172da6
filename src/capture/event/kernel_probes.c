#include "capture/event/kernel_probes.h"

#include <errno.h>

#include "base/clock.h"
#include "base/text.h"
#include "capture/event/kernel_misses.h"
#include "capture/event/kernel_plan.h"
#include "capture/kernel/access.h"
#include "capture/kernel/uprobe_closer.h"

#define MISSES_INTERVAL_NS (250 * NS_PER_MS)

struct kernel_probes {
    struct event_source source;
    const event_list *events;
    struct source_context context;
    struct kernel_plan plan;
    int_vector links;
    struct uprobe_closer *closer;
    bool allows_missing;
    uint64_t skipped_hits;
    uint64_t lost; /* the samples that those would have given */
    uint64_t next_count_ns;
};

static void configure(struct event_source *source, struct engine_options *options)
{
    const struct kernel_probes *probes = (struct kernel_probes *)source;
    options->want_tracepoints = event_list_has(probes->events, EVENT_TRACEPOINT);
    options->want_kprobes = event_list_has(probes->events, EVENT_KPROBE);
}

static struct error *plan_event(struct kernel_probes *probes, uint32_t index)
{
    const struct event *event = &probes->events->items[index];
    struct error *error = kernel_plan_add(&probes->plan, event, index);
    if (!error || error->code != ENOENT || !probes->allows_missing)
        return error_wrap(error, "cannot record %s", event->name);

    struct collector *collector = probes->context.collector;
    const char *symbol = strchr(event->name, ':') + 1;
    profile_add_probe(collector->profile, "[kernel]", symbol, "failed", error->message);
    warnings_add_error(collector->warnings, error_wrap(error, "cannot record %s", event->name));
    return NULL;
}

static struct error *open_probes(struct event_source *source, const struct source_context *context)
{
    struct kernel_probes *probes = (struct kernel_probes *)source;
    probes->context = *context;
    probes->plan.access = context->programs->access;
    for (uint32_t i = 0; i < probes->events->count; i++)
        TRY(plan_event(probes, i));
    return NULL;
}

static struct error *attach(struct kernel_probes *probes, const struct kernel_probe *probe)
{
    /* By name, an older kernel would silently take the first of them each time. */
    if (probe->is_ambiguous)
        return error_new("several functions have that name, and kernel.kptr_restrict hides their "
                         "addresses");

    int fd = -1;
    TRY(kernel_access_attach_kernel_probe(probes->context.programs, &probe->site, probe->event,
                                          &fd));
    vector_push(&probes->links, fd);
    return NULL;
}

static void note(const struct kernel_probes *probes, const struct kernel_probe *probe,
                 const char *status, const char *reason)
{
    AUTO_FREE char *file = xformat("[%s]", probe->module ?: "kernel");
    profile_add_probe(probes->context.collector->profile, file, probe->symbol, status, reason);
}

/* An event fails only if none of its probes attaches. */
static struct error *attach_event(struct kernel_probes *probes, uint32_t index)
{
    const char *name = probes->events->items[index].name;
    AUTO_ERROR struct error *first_error = NULL;
    size_t attached = 0;
    size_t failed = 0;

    vector_for_each (probe, &probes->plan.probes) {
        if (probe->event != index)
            continue;
        if (probe->alias_of) {
            AUTO_FREE char *reason = xformat("same address as %s", probe->alias_of);
            note(probes, probe, "alias", reason);
            continue;
        }
        AUTO_ERROR struct error *error = attach(probes, probe);
        note(probes, probe, error ? "failed" : "attached", error ? error->message : NULL);
        if (!error)
            attached++;
        else if (failed++ == 0)
            first_error = error_wrap(TAKE(error), "%s", probe->symbol);
    }

    if (first_error && !attached && !probes->allows_missing)
        return error_advise(error_wrap(TAKE(first_error), "cannot record %s", name),
                            "--allow-missing goes on without it");
    if (first_error)
        warnings_add(probes->context.collector->warnings,
                     "%s: %zu of %zu probes failed ('hotwick info' lists them), such as %s", name,
                     failed, failed + attached, first_error->message);
    return NULL;
}

static struct error *start(struct event_source *source)
{
    struct kernel_probes *probes = (struct kernel_probes *)source;
    for (uint32_t i = 0; i < probes->events->count; i++)
        TRY(attach_event(probes, i));
    return NULL;
}

static void count_misses(struct kernel_probes *probes)
{
    const struct bpf_programs *programs = probes->context.programs;
    if (kernel_access_is_lent(programs->access))
        return;

    probes->skipped_hits = kernel_misses_of_program(programs->kprobe_fd) +
                           kernel_misses_of_program(programs->tracepoint_fd);
    vector_for_each (link, &probes->links)
        probes->skipped_hits += kernel_misses_of_link(*link);
    probes->lost = probes->skipped_hits / MAX(programs->settings.hit_period, 1);
}

static struct error *step(struct event_source *source, uint64_t time_ns, struct source_state *state)
{
    struct kernel_probes *probes = (struct kernel_probes *)source;
    if (time_ns >= probes->next_count_ns) {
        probes->next_count_ns = time_ns + MISSES_INTERVAL_NS;
        count_misses(probes);
    }
    state->lost += probes->lost;
    return NULL;
}

static struct error *finish(struct event_source *source, uint64_t time_ns)
{
    (void)time_ns;
    struct kernel_probes *probes = (struct kernel_probes *)source;
    struct collector *collector = probes->context.collector;

    /* No step follows, so what has been missed since the last count goes straight to the totals. */
    uint64_t reported = probes->lost;
    count_misses(probes);
    collector->profile->totals.lost += probes->lost - reported;
    if (probes->skipped_hits)
        warnings_add(collector->warnings,
                     "the kernel skipped %s hits that came while another probe or BPF program ran; "
                     "they count as lost, though some may be other processes'",
                     text_count(probes->skipped_hits).text);

    uprobe_closer_add(probes->closer, &probes->links);
    return NULL;
}

static void free_probes(struct event_source *source)
{
    struct kernel_probes *probes = (struct kernel_probes *)source;
    uprobe_closer_add(probes->closer, &probes->links);
    uprobe_closer_free(probes->closer);
    kernel_plan_deinit(&probes->plan);
    free(probes);
}

static const struct event_source_type kernel_probes_type = {
    .name = "probes in the kernel",
    .configure = configure,
    .open = open_probes,
    .start = start,
    .step = step,
    .finish = finish,
    .free = free_probes,
};

struct event_source *kernel_probes_new(const event_list *events, bool allows_missing)
{
    if (!event_list_has(events, EVENT_TRACEPOINT) && !event_list_has(events, EVENT_KPROBE))
        return NULL;

    struct kernel_probes *probes = xcalloc(1, sizeof(*probes));
    probes->source.type = &kernel_probes_type;
    probes->events = events;
    probes->allows_missing = allows_missing;
    probes->closer = uprobe_closer_new();
    return &probes->source;
}
