#include "analysis/live/history.h"

#include "analysis/runtime_stacks.h"
#include "analysis/tally.h"

enum {
    MAX_NODES = 100000,
    MAX_FUNCTIONS = 50000,
};

void live_history_deinit(struct live_history *history)
{
    vector_for_each (event, &history->events) {
        free(event->name);
        free(event->metric);
        vector_for_each (slice, &event->slices)
            live_sum_deinit(slice);
        vector_deinit(&event->slices);
        live_sum_deinit(&event->whole);
    }
    vector_deinit(&history->events);
}

static char *printable(const char *text)
{
    AUTO_BUFFER struct buffer out = {0};
    text_printable(&out, text);
    return xstrdup(buffer_string(&out));
}

static struct live_event *find_event(struct live_history *history, const char *name,
                                     const char *metric)
{
    AUTO_FREE char *shown = printable(name);
    vector_for_each (event, &history->events) {
        if (!strcmp(event->name, shown))
            return event;
    }

    struct live_event event = {.name = TAKE(shown), .metric = printable(metric)};
    live_sum_init(&event.whole);
    vector_push(&history->events, event);
    return &history->events.items[history->events.count - 1];
}

static struct live_sum *add_slice(struct live_event *event)
{
    vector_resize(&event->slices, event->slices.count + 1);
    struct live_sum *slice = &event->slices.items[event->slices.count - 1];
    live_sum_init(slice);
    return slice;
}

/* The newest slice stays, and each other one while at least half of it lies in the window. */
static void slide(struct live_event *event, uint64_t window_ns)
{
    struct live_sum *slices = event->slices.items;
    size_t first = event->slices.count - 1;
    uint64_t covered_ns = slices[first].counts.duration_ns;
    while (first && covered_ns + slices[first - 1].counts.duration_ns / 2 <= window_ns)
        covered_ns += slices[--first].counts.duration_ns;

    for (size_t i = 0; i < first; i++)
        live_sum_deinit(&slices[i]);
    event->slices.count -= first;
    memmove(slices, slices + first, event->slices.count * sizeof(*slices));
}

static uint64_t measure_cpu(struct live_history *history, const struct profile *slice)
{
    AUTO_SELECTION struct selection selection = {0};
    AUTO_ERROR struct error *absent = selection_init(
        &selection, slice, &(struct selection_options){.event = "cpu", .metric = "nanoseconds"});
    history->has_cpu |= !absent;
    return selection.total;
}

struct error *live_history_add(struct live_history *history, struct profile *slice)
{
    runtime_stacks_rewrite(slice, SHOW_WITHOUT_INTERNALS);
    uint64_t cpu_ns = measure_cpu(history, slice);
    AUTO_TALLY struct tally tally;
    tally_init(&tally, slice);

    vector_for_each (name, &tally.events) {
        AUTO_SELECTION struct selection selection = {0};
        TRY(selection_init(&selection, slice, &(struct selection_options){.event = *name}));
        struct live_event *event = find_event(history, selection.event, selection.metric);
        struct live_sum *sum = add_slice(event);
        live_sum_add_selection(sum, &selection);
        sum->counts.cpu_ns = cpu_ns;

        live_sum_add(&event->whole, sum);
        live_sum_trim(&event->whole, MAX_NODES, MAX_FUNCTIONS);
        live_sum_trim(sum, MAX_NODES, MAX_FUNCTIONS);
        slide(event, history->window_ns);
    }
    return NULL;
}

void live_history_copy(struct live_history *copy, const struct live_history *history)
{
    copy->has_cpu = history->has_cpu;
    vector_for_each (event, &history->events) {
        struct live_event *twin = find_event(copy, event->name, event->metric);
        live_event_sum(event, false, add_slice(twin));
        live_event_sum(event, true, &twin->whole);
    }
}

void live_event_sum(const struct live_event *event, bool since_start, struct live_sum *sum)
{
    if (since_start) {
        live_sum_add(sum, &event->whole);
        return;
    }
    vector_for_each (slice, &event->slices)
        live_sum_add(sum, slice);
}
