/* Records as a stream, and writes each slice to OUTPUT.N.hwk. -d is the length of a slice. */
#include <fcntl.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/file.h"
#include "capture/target/launch.h"
#include "cli/messages.h"
#include "cli/record_options.h"
#include "profile/writer.h"
#include "session/stream.h"

static struct error *save(struct profile *slice, const char *prefix, unsigned number)
{
    AUTO_FREE char *path = xformat("%s.%04u.hwk", prefix, number);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    struct profile_writer *writer = profile_writer_new(fd);
    struct error *error = profile_writer_finish(writer, slice);
    profile_writer_free(writer);
    return error;
}

static struct error *take_slices(struct stream *stream, const struct session_settings *settings)
{
    bool ended = false;
    for (unsigned number = 0; !ended; number++) {
        uint64_t deadline_ns = clock_now_ns() + settings->duration_ns;
        while (!ended && clock_now_ns() < deadline_ns)
            TRY(stream_step(stream, -1, deadline_ns, &ended));

        AUTO_PROFILE struct profile slice;
        profile_init(&slice);
        TRY(stream_take(stream, ended, &slice, NULL));
        TRY(save(&slice, settings->output, number));
    }
    return NULL;
}

static struct error *run(int argc, char **argv)
{
    static const struct option_spec own_table[] = {
        {0, "compact", "N", "compact the profile at this many entries", option_size,
         offsetof(struct record_options, settings.compaction_entries)},
        {0},
    };
    CLEANUP(record_options_deinit) struct record_options options;
    record_options_init(&options);
    struct command_line line = {
        .usage = RECORD_USAGE,
        .groups = {{record_sampling_table, &options, NULL},
                   {record_option_table, &options, NULL},
                   {record_target_table, &options, NULL},
                   {own_table, &options, NULL}},
        .stop_at_operand = true,
    };
    TRY(options_parse(&line, argc, argv));
    TRY(record_options_finish(&options, &line));

    CLEANUP(launch_deinit) struct launch launch = {.channel_fd = -1};
    if (options.settings.command) {
        TRY(launch_prepare(&launch, options.settings.command, NULL, NULL));
        vector_push(&options.settings.target.ids, launch.pid);
    }

    struct stream *stream;
    TRY(stream_open(&options.settings, &stream));
    struct error *error = options.settings.command ? launch_release(&launch) : NULL;
    if (!error)
        error = take_slices(stream, &options.settings);
    stream_free(stream);
    return error;
}

int main(int argc, char **argv)
{
    AUTO_ERROR struct error *error = run(argc, argv);
    if (error)
        message_error(error);
    return error != NULL;
}
