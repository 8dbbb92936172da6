#include "cli/agent/metrics.h"

#include <inttypes.h>

#include "base/clock.h"
#include "cli/agent/outlets.h"

#define PREFIX "hotwick_agent_"
#define COUNT(name) offsetof(struct sender_counts, name)

struct store_metric {
    const char *name;
    const char *help;
    size_t offset;
};

static const struct store_metric store_metrics[] = {
    {"delivered_samples_total", "Samples that the store took.", COUNT(delivered_samples)},
    {"delivered_requests_total", "Requests that the store took.", COUNT(delivered_requests)},
    {"delivered_bytes_total", "Size of the bodies that the store took.", COUNT(delivered_bytes)},
    {"dropped_samples_total", "Samples dropped from a full queue.", COUNT(dropped_samples)},
    {"dropped_requests_total", "Requests dropped from a full queue.", COUNT(dropped_requests)},
    {"refused_samples_total", "Samples that the store refused for good.", COUNT(refused_samples)},
    {"refused_requests_total", "Requests that the store refused for good.",
     COUNT(refused_requests)},
    {"rejected_profiles_total", "Profiles rejected within requests that the store took.",
     COUNT(rejected_profiles)},
    {"failed_attempts_total", "Attempts that failed and were to be repeated.",
     COUNT(failed_attempts)},
    {"queued_samples", "Samples that wait for the store.", COUNT(queued_samples)},
    {"queued_requests", "Requests that wait for the store.", COUNT(queued_requests)},
    {"queued_bytes", "Size of the queue.", COUNT(queued_bytes)},
    {"last_delivery_timestamp_seconds", "When the store last took a request; 0 if it never has.",
     COUNT(last_delivery_unix_seconds)},
};

static void describe(struct buffer *out, const char *name, const char *help)
{
    const char *type = strstr(name, "_total") ? "counter" : "gauge";
    buffer_format(out, "# HELP " PREFIX "%s %s\n# TYPE " PREFIX "%s %s\n", name, help, name, type);
}

static void render_number(struct buffer *out, const char *name, const char *help, uint64_t value)
{
    describe(out, name, help);
    buffer_format(out, PREFIX "%s %" PRIu64 "\n", name, value);
}

static void render_stores(struct buffer *out, struct outlets *outlets)
{
    AUTO_VECTOR VECTOR(struct sender_counts) counts = {0};
    vector_for_each (sender, &outlets->senders)
        vector_push(&counts, sender_count(*sender));

    for (size_t row = 0; row < ARRAY_SIZE(store_metrics); row++) {
        const struct store_metric *metric = &store_metrics[row];
        describe(out, metric->name, metric->help);
        for (size_t i = 0; i < counts.count; i++)
            buffer_format(out, PREFIX "%s{store=\"%s\"} %" PRIu64 "\n", metric->name,
                          outlets->options->stores.items[i].protocol->name,
                          *(uint64_t *)((char *)&counts.items[i] + metric->offset));
    }
}

void agent_metrics_render(void *context, struct buffer *out)
{
    struct outlets *outlets = context;
    describe(out, "build_info", "Always 1; the label gives the version.");
    buffer_text(out, PREFIX "build_info{version=\"" HOTWICK_VERSION "\"} 1\n");
    describe(out, "cpu_seconds_total", "CPU time of the agent's own threads.");
    buffer_format(out, PREFIX "cpu_seconds_total %.3f\n",
                  (double)clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) / NS_PER_SECOND);

    render_number(out, "intervals_total", "Intervals that have ended.", outlets->intervals);
    render_number(out, "samples_total", "Samples in those intervals.", outlets->samples);
    render_number(out, "truncated_samples_total", "Samples whose stack falls short of its root.",
                  outlets->truncated_samples);
    render_number(out, "lost_samples_total", "Samples lost while recording.",
                  outlets->lost_samples);
    render_number(out, "queue_limit_bytes", "The size that each queue may reach.",
                  outlets->options->queue_bytes);
    render_stores(out, outlets);
}
