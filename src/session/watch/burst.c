#include "session/watch/burst.h"

static void set_ids(struct target *target, const pid_vector *running)
{
    target->ids.count = 0;
    vector_for_each (id, running)
        vector_push(&target->ids, *id);
}

static struct error *load(struct burst *burst, const struct watch_settings *settings,
                          const pid_vector *running, bool adds_offcpu)
{
    session_settings_derive(settings->session, &burst->settings);
    struct target *target = &burst->settings.target;
    if (target->kind == TARGET_COMMAND)
        target->kind = TARGET_PROCESSES;
    set_ids(target, running);

    event_list *events = &burst->settings.recorder.events;
    vector_for_each (event, &settings->session->recorder.events)
        vector_push(events, *event);
    if (adds_offcpu)
        vector_push(events, (struct event){.kind = EVENT_OFFCPU, .name = "offcpu"});
    burst->has_spare_offcpu = adds_offcpu && !event_list_has(events, EVENT_WALL);

    TRY(session_load(&burst->session, &burst->settings));
    return recorder_check_access(burst->session.recorder);
}

struct error *burst_prepare(struct burst *burst, const struct watch_settings *settings,
                            const pid_vector *running)
{
    bool adds_offcpu = (settings->thresholds[PRESSURE_MEMORY] != WATCH_NO_THRESHOLD ||
                        settings->thresholds[PRESSURE_IO] != WATCH_NO_THRESHOLD) &&
                       !event_list_has(&settings->session->recorder.events, EVENT_OFFCPU);
    AUTO_ERROR struct error *error = load(burst, settings, running, adds_offcpu);
    if (!error || !adds_offcpu)
        return TAKE(error);

    burst_deinit(burst);
    TRY(load(burst, settings, running, false));
    warnings_add(&burst->session.warnings, "bursts for memory and IO will lack offcpu: %s",
                 error->message);
    return NULL;
}

void burst_deinit(struct burst *burst)
{
    if (!burst->settings.recorder.target)
        return;
    session_deinit(&burst->session);
    destination_deinit(&burst->destination);
    session_settings_deinit_derived(&burst->settings);
    *burst = (struct burst){0};
}

/* Samples of two rates cannot be counted together, but their times can. */
static void describe_history(struct profile *profile, const struct watch_settings *settings)
{
    AUTO_FREE char *frequency = xformat("%u", settings->before_frequency_hz);
    profile_set_property(profile, PROFILE_BEFORE_FREQUENCY, frequency);
    vector_for_each (series, &profile->series) {
        if (!strcmp(profile_text(profile, series->event), "cpu"))
            series->default_metric = series->value_metric;
    }
}

static void describe(struct burst *burst, const struct burst_start *start)
{
    struct profile *profile = &burst->session.profile;
    AUTO_FREE char *scope = watch_settings_describe_scope(start->settings);
    profile_set_property(profile, PROFILE_PRESSURE_OF, scope);
    pressure_set_trigger(profile, &(struct pressure_trigger){
                                      .resource = pressure_name(start->resource),
                                      .percent = start->percent,
                                      .threshold = start->settings->thresholds[start->resource],
                                      .time_ns = burst->lead_ns,
                                  });
    if (start->history)
        describe_history(profile, start->settings);
}

struct error *burst_begin(struct burst *burst, const struct burst_start *start)
{
    if (burst->has_spare_offcpu && start->resource == PRESSURE_CPU)
        recorder_omit_offcpu(burst->session.recorder);
    set_ids(&burst->settings.target, start->running);

    burst->moment = time(NULL);
    burst->history = start->history;
    burst->lead_ns = start->history ? history_hold(start->history) : 0;
    TRY(session_start_at_once(&burst->session, burst->lead_ns));
    describe(burst, start);
    return NULL;
}

struct error *burst_open_files(struct burst *burst, const struct watch_folder *folder)
{
    AUTO_FREE char *path = watch_folder_path(folder, burst->moment);
    TRY(destination_open(&burst->destination, path, &burst->settings));
    session_write_to(&burst->session, burst->destination.recording.fd);
    return destination_begin(&burst->destination, burst->session.writer, &burst->session.profile);
}

struct error *burst_step(struct burst *burst, int other_fd, bool *done)
{
    if (burst->history && history_is_ready(burst->history, &burst->session))
        history_copy(TAKE(burst->history), &burst->session);
    return session_step(&burst->session, other_fd, done);
}

void burst_add_pressure(struct burst *burst, struct profile_pressure_point point)
{
    uint64_t origin_ns = burst->session.start_ns - burst->lead_ns;
    if (point.time_ns < origin_ns)
        return;
    point.time_ns -= origin_ns;
    vector_push(&burst->session.profile.pressure_timeline, point);
}

struct error *burst_finish(struct burst *burst, struct watch_folder *folder)
{
    struct session *session = &burst->session;
    if (burst->history)
        history_copy(TAKE(burst->history), session);
    TRY(session_finish(session));
    TRY(destination_complete(&burst->destination, session->writer, &session->warnings));

    struct output_file *output = destination_output(&burst->destination);
    TRY(watch_folder_commit(folder, output, burst->moment));
    burst->settings.output = output->path;
    return NULL;
}

struct error *burst_abandon(struct burst *burst, struct output_file *remnant, struct error *error)
{
    if (burst->history)
        history_release(TAKE(burst->history));

    struct destination *destination = &burst->destination;
    if (burst->session.has_write_error)
        error = destination_blame(destination, error);
    error = destination_advise(destination, session_count_unwritten(&burst->session, error));
    if (destination->recording.part_path) {
        struct output_file earlier = *remnant;
        *remnant = destination->recording;
        destination->recording = earlier;
    }
    return error;
}
