/* hotwick agent */
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/agent/metrics.h"
#include "cli/agent/outlets.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/report.h"
#include "format/resource.h"
#include "session/archive.h"
#include "session/lifetime.h"
#include "session/stop_signals.h"
#include "session/stream.h"

struct agent {
    struct agent_options options;
    struct lifetime lifetime;
    struct outlets outlets;
    struct metrics_server *metrics;
    struct archive archive;
    struct stream *stream;
    uint64_t push_by_ns;  /* 0 unless an interval is due */
    bool was_stopped;     /* by a signal */
    bool is_still_naming; /* a thread of the stream is left running */
};

static void agent_deinit(struct agent *agent)
{
    if (agent->stream)
        stream_free(agent->stream);
    archive_deinit(&agent->archive);
    metrics_server_free(agent->metrics);
    outlets_deinit(&agent->outlets);
    lifetime_deinit(&agent->lifetime);
    agent_options_deinit(&agent->options);
}

static void warn_of_limits(const struct agent_options *options)
{
    vector_for_each (store, &options->stores) {
        size_t limit = store->protocol->max_labels;
        AUTO_FREE char *key =
            limit ? resource_labels_first_beyond(&options->resource, limit) : NULL;
        if (key)
            message_warning("%s takes %zu labels, hotwick's own included, so those from '%s' on "
                            "may be left out; give fewer",
                            store->protocol->name, limit, key);
    }
    if (options->record.settings.output && !options->record.settings.duration_ns &&
        !options->record.settings.command)
        message_warning("with -o, the file and the agent's memory grow for as long as it runs; "
                        "limit that with -d");
}

static void announce(const struct agent *agent)
{
    const struct agent_options *options = &agent->options;
    warn_of_limits(options);
    vector_for_each (store, &options->stores)
        message_note("pushing to %s at %s every %s", store->protocol->name, store->address.origin,
                     text_duration(options->interval_ns).text);
    if (agent->metrics)
        message_note("metrics are at %s", metrics_server_url(agent->metrics));
}

static struct error *start(struct agent *agent)
{
    struct agent_options *options = &agent->options;
    struct session_settings *settings = &options->record.settings;
    TRY(lifetime_begin(&agent->lifetime, settings));
    TRY(outlets_init(&agent->outlets, options));
    if (options->metrics.host)
        TRY(metrics_server_start(&options->metrics, agent_metrics_render, &agent->outlets,
                                 &agent->metrics));
    if (settings->output) {
        report_warn_of_suffix(settings->output, "a recording");
        TRY(archive_open(&agent->archive, settings));
    }

    settings->last_names_patience_ns = MAX(options->flush_timeout_ns, STREAM_NAMES_PATIENCE_NS);
    settings->has_late_names = agent->archive.is_open;
    TRY(stream_open(settings, &agent->stream));
    announce(agent);
    return settings->command ? launch_release(&agent->lifetime.launch) : NULL;
}

/* With -o, a slice that is not due or still lacks names is pushed as part of a later one. */
static struct error *take_slice(struct agent *agent, bool is_last)
{
    AUTO_PROFILE struct profile slice;
    profile_init(&slice);
    TRY(stream_take(agent->stream, is_last, &slice, NULL));
    archive_add(&agent->archive, &slice);
    bool awaits_names = agent->archive.is_open && clock_now_ns() < agent->push_by_ns &&
                        stream_is_naming(agent->stream);
    if (!is_last && (!agent->push_by_ns || awaits_names))
        return NULL;

    agent->push_by_ns = 0;
    archive_take_unpushed(&agent->archive, &slice);
    outlets_submit(&agent->outlets, &slice);
    return NULL;
}

static struct error *record(struct agent *agent)
{
    uint64_t interval_ns = agent->options.interval_ns;
    uint64_t duration_ns = agent->options.record.settings.duration_ns;
    uint64_t start_ns = clock_now_ns();
    uint64_t end_ns = duration_ns ? start_ns + duration_ns : UINT64_MAX;
    uint64_t save_ns = agent->archive.is_open ? start_ns + ARCHIVE_INTERVAL_NS : UINT64_MAX;
    int signal_fd = agent->lifetime.signal_fd;

    for (uint64_t due_ns = start_ns + interval_ns;;) {
        bool ended = false;
        TRY(stream_step(agent->stream, signal_fd, MIN(MIN(due_ns, save_ns), end_ns), &ended));
        uint64_t now_ns = clock_now_ns();
        agent->was_stopped = stop_signals_take(signal_fd, agent->lifetime.launch.pid);
        if (agent->was_stopped || ended || now_ns >= end_ns)
            return take_slice(agent, true);

        /* An interval that is passed over becomes part of the next. */
        bool is_due = now_ns >= due_ns && !outlets_are_behind(&agent->outlets);
        if (now_ns >= due_ns)
            due_ns = now_ns + interval_ns - (now_ns - start_ns) % interval_ns;
        if (!is_due && now_ns < save_ns)
            continue;

        if (is_due && !agent->push_by_ns)
            agent->push_by_ns = now_ns + STREAM_NAMES_PATIENCE_NS;
        if (agent->archive.is_open)
            save_ns = now_ns + ARCHIVE_INTERVAL_NS;
        TRY(take_slice(agent, false));
    }
}

/* Prints and frees the error. Returns whether there was one. */
static bool has_failed(struct error *error)
{
    if (!error)
        return false;
    message_error(error);
    error_free(error);
    return true;
}

/* What was recorded before a failure is still delivered, and a command is still waited for. */
static int run(struct agent *agent)
{
    struct lifetime *lifetime = &agent->lifetime;
    bool failed = has_failed(record(agent));
    agent->is_still_naming = stream_free_or_abandon(TAKE(agent->stream));
    failed |= has_failed(archive_finish(&agent->archive));
    bool is_delivered = outlets_finish(&agent->outlets, lifetime->signal_fd, lifetime->launch.pid);

    /* A service that stops when it is told to has not failed, whatever its store did. */
    if (!agent->options.record.settings.command)
        return failed || !(is_delivered || agent->was_stopped) ? STATUS_FAILURE : 0;
    int status = lifetime_wait(lifetime);
    return failed ? STATUS_FAILURE : status;
}

struct error *command_agent(int argc, char **argv, int *status)
{
    CLEANUP(agent_deinit)
    struct agent agent = {.lifetime = {.signal_fd = -1, .destination = &agent.archive.destination}};
    TRY(agent_options_parse(&agent.options, argc, argv));
    if (agent.options.helped)
        return NULL;

    TRY(start(&agent));
    *status = run(&agent);
    /* exit() would take apart the libraries in which that thread is downloading. */
    if (agent.is_still_naming)
        _exit(*status);
    return NULL;
}
