#include "cli/recording.h"

#include <errno.h>

#include "base/file.h"
#include "cli/lifetime.h"
#include "cli/messages.h"
#include "cli/report.h"
#include "cli/stop_signals.h"
#include "cli/summary.h"
#include "profile/reader.h"

struct run {
    struct record_options *options;
    struct lifetime lifetime;
    bool is_report;
    struct output_file recording;
    struct output_file report;
    struct session session;
};

static void run_deinit(struct run *run)
{
    session_deinit(&run->session);
    output_file_deinit(&run->report);
    output_file_deinit(&run->recording);
    lifetime_deinit(&run->lifetime);
}

/* A report is made from a recording like any other, which is only not kept. */
static struct error *open_outputs(struct run *run)
{
    const char *path = run->options->output;
    if (!run->is_report)
        return output_file_open(&run->recording, path, OUTPUT_PRIVATE);

    TRY(output_file_open(&run->report, path, OUTPUT_SHARED));
    AUTO_FREE char *beside = xformat("%s.hwk", path);
    return output_file_open(&run->recording, beside, OUTPUT_PRIVATE);
}

struct error *recording_write_report(const struct output_file *recording,
                                     const struct output_file *report, struct warnings *warnings)
{
    AUTO_PROFILE struct profile profile;
    profile_init(&profile);
    if (lseek(recording->fd, 0, SEEK_SET))
        return error_errno(errno, "cannot read %s", recording->path);
    TRY(profile_read(&profile, recording->fd, recording->path, warnings));
    return report_write_implied(&profile, report);
}

static struct error *write_report(struct run *run)
{
    TRY(recording_write_report(&run->recording, &run->report, &run->session.warnings));
    return output_file_commit(&run->report);
}

static struct error *record(struct run *run)
{
    struct error *error = NULL;
    for (bool done = false; !done && !error;) {
        error = session_step(&run->session, run->lifetime.signal_fd, &done);
        done |= stop_signals_take(run->lifetime.signal_fd, run->lifetime.launch.pid);
    }
    if (!error)
        error = session_finish(&run->session);

    if (error && !run->session.has_write_error)
        return error;

    error = error_wrap(error, "cannot write %s", output_file_name(&run->recording));
    if (!error && run->is_report)
        error = write_report(run);
    if (error)
        return output_file_keep(&run->recording, error);

    if (!run->is_report)
        TRY(output_file_commit(&run->recording));
    summary_print(&run->session, run->is_report);
    return NULL;
}

static struct error *run_recording(struct run *run, int *status)
{
    TRY(lifetime_begin(&run->lifetime, run->options));
    TRY(open_outputs(run));
    TRY(session_init(&run->session, run->options, run->recording.fd));

    TRY(session_start(&run->session));
    if (!run->options->command)
        return record(run);

    TRY(launch_release(&run->lifetime.launch));
    AUTO_ERROR struct error *error = record(run);
    if (error)
        message_error(error);
    session_deinit(&run->session);
    output_file_deinit(&run->recording);

    *status = lifetime_wait(&run->lifetime);
    if (error)
        *status = error->status;
    return NULL;
}

struct error *recording_run(struct record_options *options, int *status)
{
    CLEANUP(run_deinit) struct run run = {.options = options, .lifetime.signal_fd = -1};
    run.is_report = report_is_implied(options->output);
    return run_recording(&run, status);
}
