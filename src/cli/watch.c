/* hotwick watch */
#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/lifetime.h"
#include "cli/messages.h"
#include "cli/stop_signals.h"
#include "cli/watch_burst.h"
#include "cli/watch_lookout.h"
#include "cli/watch_pruning.h"
#include "cli/watch_stamina.h"

/* A file's name has whole seconds. */
#define MIN_BURST_SPACING_NS NS_PER_SECOND

struct watch {
    struct watch_options options;
    struct lifetime lifetime;
    int target_fd; /* is readable when one of the target's processes has ended */
    struct target_watch target;
    struct watch_folder folder;
    struct lookout lookout;
    struct history *history; /* or NULL */
    struct burst burst;
    struct stamina stamina;

    uint64_t bursts;
    uint64_t failed_bursts;
    struct output_file remnant; /* what was written of the last burst that failed */
    uint64_t recorded_until_ns; /* earlier stalls start no burst */
    uint64_t resting_until_ns;
    bool is_over;
};

static void stop_sampling(struct watch *watch)
{
    burst_deinit(&watch->burst);
    history_free(TAKE(watch->history));
}

static void watch_deinit(struct watch *watch)
{
    stop_sampling(watch);
    stamina_release_reserve(&watch->stamina);
    lookout_deinit(&watch->lookout);
    watch_folder_deinit(&watch->folder);
    target_watch_deinit(&watch->target);
    lifetime_deinit(&watch->lifetime);
    file_close(&watch->target_fd);
    output_file_keep(&watch->remnant);
    output_file_deinit(&watch->remnant);
    watch_options_deinit(&watch->options);
}

static bool takes_stop_signal(struct watch *watch)
{
    return stop_signals_take(watch->lifetime.signal_fd, watch->lifetime.launch.pid);
}

/* A target may end at any moment. What fails for that reason is no failure. */
static struct error *unless_ended(struct watch *watch, struct error *error)
{
    if (!error || !target_watch_ended(&watch->target))
        return error;
    error_free(error);
    watch->is_over = true;
    return NULL;
}

static struct error *prepare_burst(struct watch *watch)
{
    AUTO_VECTOR pid_vector running = {0};
    target_watch_list_running(&watch->target, &running);
    burst_deinit(&watch->burst);
    return burst_prepare(&watch->burst, &watch->options, &running);
}

static struct error *begin_burst(struct watch *watch, struct burst_start start)
{
    AUTO_VECTOR pid_vector running = {0};
    target_watch_list_running(&watch->target, &running);
    start.options = &watch->options;
    start.running = &running;
    stamina_release_reserve(&watch->stamina);
    return burst_begin(&watch->burst, &start);
}

/* The file starts with the point that tripped, even where it has no room for earlier ones. */
static void add_past_pressure(struct watch *watch)
{
    struct burst *burst = &watch->burst;
    for (size_t i = 0; i + 1 < watch->lookout.points.count; i++)
        burst_add_pressure(burst, watch->lookout.points.items[i]);

    struct profile_pressure_point last = lookout_last(&watch->lookout);
    last.time_ns = burst->session.start_ns;
    burst_add_pressure(burst, last);
}

static void rest_after(struct watch *watch, uint64_t end_ns)
{
    watch->recorded_until_ns = end_ns;
    watch->resting_until_ns = MAX(end_ns + watch->options.cooldown_ns,
                                  watch->burst.session.start_ns + MIN_BURST_SPACING_NS);
}

static struct error *record_burst(struct watch *watch)
{
    struct burst *burst = &watch->burst;
    TRY(burst_open_files(burst, &watch->folder));
    add_past_pressure(watch);

    for (bool done = false; !done && !watch->is_over;) {
        TRY(burst_step(burst, watch->lifetime.signal_fd, &done));
        watch->is_over = takes_stop_signal(watch);
        if (!done && clock_now_ns() < watch->lookout.next_ns)
            continue;

        /* If it lasts, the next wait reports it, when the file is safe. */
        AUTO_ERROR struct error *error = lookout_look(&watch->lookout);
        if (!error)
            burst_add_pressure(burst, lookout_last(&watch->lookout));
    }

    rest_after(watch, clock_now_ns());
    return burst_finish(burst, &watch->folder);
}

/* The disk may have room again by the next stall. One remnant stays, or they would fill it. */
static void give_up_burst(struct watch *watch, struct error *error)
{
    struct burst *burst = &watch->burst;
    rest_after(watch, burst->session.start_ns + watch->options.record.duration_ns);
    watch->failed_bursts++;

    error = burst_abandon(burst, &watch->remnant, error);
    message_progress_end();
    message_error(error);
    error_free(error);
}

/* The files are what matters, so the watch outlives the reader of their names. */
static void print_path(const char *path)
{
    AUTO_FREE char *line = xformat("%s\n", path);
    AUTO_ERROR struct error *error = file_has_reader(STDOUT_FILENO) && !file_has_room(STDOUT_FILENO)
                                         ? error_new("its reader has stopped reading")
                                         : file_write_all(STDOUT_FILENO, line, strlen(line));
    if (error)
        message_warning("cannot write standard output: %s", error->message);
}

static struct error *run_burst(struct watch *watch, enum pressure_resource resource, double percent)
{
    const struct watch_options *options = &watch->options;
    struct burst_start start = {
        .history = watch->history, .resource = resource, .percent = percent};
    TRY(unless_ended(watch, begin_burst(watch, start)));
    if (watch->is_over)
        return NULL;

    message_note("%s pressure is %.1f%%; recording for %s", pressure_name(resource), percent,
                 text_duration(options->record.duration_ns).text);
    struct error *error = record_burst(watch);
    if (error) {
        give_up_burst(watch, error);
    } else {
        watch_folder_prune(&watch->folder, options->keep, options->max_bytes);
        print_path(watch->burst.options.output);
    }

    watch->is_over |= ++watch->bursts == options->count;
    if (watch->is_over)
        return NULL;
    TRY(unless_ended(watch, prepare_burst(watch)));
    stamina_secure_memory(&watch->stamina);
    return NULL;
}

static void sleep_until_next_look(struct watch *watch)
{
    uint64_t now_ns = clock_now_ns();
    struct timespec timeout = clock_timespec(MAX(watch->lookout.next_ns, now_ns) - now_ns);
    struct pollfd fds[] = {{watch->lifetime.signal_fd, POLLIN, 0}, {watch->target_fd, POLLIN, 0}};
    ppoll(fds, ARRAY_SIZE(fds), &timeout, NULL);

    if (fds[0].revents)
        watch->is_over |= takes_stop_signal(watch);
    if (fds[1].revents)
        epoll_wait(watch->target_fd, &(struct epoll_event){0}, 1, 0);
    /* A removed cgroup shows when its pressure is read. */
    if (!target_is_wide(watch->target.target))
        watch->is_over |= target_watch_ended(&watch->target);
}

static struct error *step(struct watch *watch)
{
    sleep_until_next_look(watch);
    if (watch->history)
        TRY(unless_ended(watch, history_take_error(watch->history)));
    TRY(unless_ended(watch, lookout_look(&watch->lookout)));

    enum pressure_resource resource;
    double percent;
    if (watch->is_over || clock_now_ns() < watch->resting_until_ns ||
        !lookout_has_tripped(&watch->lookout, watch->recorded_until_ns, &resource, &percent))
        return NULL;
    return run_burst(watch, resource, percent);
}

/* Some faults of a probe show only when it is attached, which should not wait for the incident. */
static struct error *rehearse_probes(struct watch *watch)
{
    bool has_probe = false;
    vector_for_each (event, &watch->options.record.recorder.events)
        has_probe |= event->kind > EVENT_COUNTER;
    if (!has_probe)
        return NULL;

    TRY(begin_burst(watch, (struct burst_start){0}));
    return prepare_burst(watch);
}

static void announce(struct watch *watch)
{
    const struct watch_options *options = &watch->options;
    const struct error *cause = recorder_fallback_cause(watch->burst.session.recorder);
    if (cause && !watch->history)
        message_note("using the perf engine: %s", cause->message);
    session_update_names(&watch->burst.session);

    AUTO_BUFFER struct buffer limits = {0};
    for (int resource = 0; resource < PRESSURE_RESOURCE_COUNT; resource++) {
        if (options->thresholds[resource] != WATCH_NO_THRESHOLD)
            buffer_format(&limits, "%s%s pressure of %g%%", limits.size ? " or " : "",
                          pressure_name(resource), options->thresholds[resource]);
    }
    AUTO_FREE char *scope = watch_options_describe_scope(options);
    message_note("watching %s for %s", scope, buffer_string(&limits));
}

static struct error *set_up(struct watch *watch)
{
    struct record_options *record = &watch->options.record;
    TRY(lifetime_begin(&watch->lifetime, record));
    TRY(watch_folder_init(&watch->folder, record->output));
    TRY(lookout_init(&watch->lookout, &watch->options));
    TRY(target_prepare(&record->target));

    watch->target_fd = epoll_create1(EPOLL_CLOEXEC);
    if (watch->target_fd < 0)
        return error_errno(errno, "cannot wait for events");
    target_watch_init(&watch->target, &record->target, watch->target_fd);

    stamina_raise_priority();
    TRY(prepare_burst(watch));
    TRY(rehearse_probes(watch));
    if (watch->options.before_ns)
        TRY(history_open(&watch->options, &watch->history));
    stamina_secure_memory(&watch->stamina);

    TRY(lookout_look(&watch->lookout));
    announce(watch);
    return record->command ? launch_release(&watch->lifetime.launch) : NULL;
}

static struct error *keep_watch(struct watch *watch)
{
    while (!watch->is_over)
        TRY(step(watch));
    message_note("%s %s burst%s",
                 target_watch_ended(&watch->target) ? "the target has ended after"
                                                    : "stopped after",
                 text_count(watch->bursts).text, watch->bursts == 1 ? "" : "s");
    if (watch->failed_bursts)
        return error_new("%s of them could not be written", text_count(watch->failed_bursts).text);
    return NULL;
}

struct error *command_watch(int argc, char **argv, int *status)
{
    CLEANUP(watch_deinit) struct watch watch = {.lifetime.signal_fd = -1, .target_fd = -1};
    bool helped = false;
    TRY(watch_options_parse(&watch.options, argc, argv, &helped));
    if (helped)
        return NULL;

    TRY(set_up(&watch));
    struct error *error = keep_watch(&watch);
    stop_sampling(&watch);
    return lifetime_end(&watch.lifetime, error, status);
}
