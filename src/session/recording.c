#include "session/recording.h"

#include "session/destination.h"
#include "session/lifetime.h"
#include "session/stop_signals.h"

struct run {
    struct session_settings *settings;
    struct lifetime lifetime;
    struct destination destination;
    struct session session;
};

static void run_deinit(struct run *run)
{
    session_deinit(&run->session);
    destination_deinit(&run->destination);
    lifetime_deinit(&run->lifetime);
}

/* A disk that is full already is found out before the command runs. */
static struct error *start(struct run *run)
{
    TRY(lifetime_begin(&run->lifetime, run->settings));
    TRY(destination_open(&run->destination, run->settings->output, run->settings));
    TRY(session_init(&run->session, run->settings, run->destination.recording.fd));
    TRY(session_start(&run->session));
    struct error *error =
        destination_begin(&run->destination, run->session.writer, &run->session.profile);
    TRY(destination_advise(&run->destination, error));
    return run->settings->command ? launch_release(&run->lifetime.launch) : NULL;
}

static struct error *sample(struct run *run)
{
    for (bool done = false; !done;) {
        TRY(session_step(&run->session, run->lifetime.signal_fd, &done));
        if (stop_signals_take(run->lifetime.signal_fd, run->lifetime.launch.pid)) {
            stop_signals_hurry();
            break;
        }
    }
    return session_finish(&run->session);
}

static struct error *record(struct run *run, recording_summarizer *summarize)
{
    struct destination *destination = &run->destination;
    struct session *session = &run->session;
    struct error *error = sample(run);
    if (session->has_write_error)
        error = destination_blame(destination, error);
    else if (error && !recorder_collector(session->recorder)->samples)
        return error;

    if (!error)
        error = destination_complete(destination, session->writer, &session->warnings);
    if (!error)
        error = output_file_commit(destination_output(destination));
    if (error)
        return destination_keep(destination, session_count_unwritten(session, error));

    summarize(session, destination->report.path);
    return NULL;
}

struct error *recording_run(struct session_settings *settings, recording_summarizer *summarize,
                            int *status)
{
    CLEANUP(run_deinit)
    struct run run = {
        .settings = settings,
        .lifetime = {.signal_fd = -1, .session = &run.session, .destination = &run.destination},
    };
    TRY(start(&run));
    struct error *error = record(&run, summarize);
    session_deinit(&run.session);
    destination_deinit(&run.destination);
    return lifetime_end(&run.lifetime, error, status);
}
