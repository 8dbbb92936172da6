#include "session/destination.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "base/text.h"
#include "format/format.h"
#include "profile/reader.h"

enum {
    READER_PATIENCE_MS = 500
};

struct error *destination_open(struct destination *destination, const char *path,
                               const struct session_settings *settings)
{
    *destination = (struct destination){.settings = settings};
    if (!format_for_path(path))
        return output_file_open(&destination->recording, path, OUTPUT_PRIVATE);

    TRY(output_file_open(&destination->report, path, OUTPUT_PRIVATE));
    AUTO_FREE char *beside = xformat("%s" RECORDING_SUFFIX, path);
    return output_file_open(&destination->recording, beside, OUTPUT_PRIVATE);
}

void destination_deinit(struct destination *destination)
{
    output_file_deinit(&destination->report);
    output_file_deinit(&destination->recording);
}

struct error *destination_blame(const struct destination *destination, struct error *error)
{
    return error_wrap(error, "cannot write %s", output_file_name(&destination->recording));
}

struct error *destination_begin(struct destination *destination, struct profile_writer *writer,
                                const struct profile *profile)
{
    TRY(destination_blame(destination, profile_writer_begin(writer, profile)));
    return output_file_show(&destination->recording);
}

static struct error *deliver(const struct destination *destination, struct profile_writer *writer)
{
    const struct output_file *recording = &destination->recording;
    size_t backlog = profile_writer_backlog(writer);
    if (backlog && !poll(&(struct pollfd){recording->fd, POLLOUT, 0}, 1, READER_PATIENCE_MS))
        destination->settings->notices->note(
            "waiting for the reader of %s to take the last %s (Ctrl-C gives up)",
            output_file_name(recording), text_size(backlog).text);
    return profile_writer_deliver(writer);
}

struct error *destination_complete(struct destination *destination, struct profile_writer *writer,
                                   struct warnings *warnings)
{
    const struct output_file *recording = &destination->recording;
    TRY(destination_blame(destination, deliver(destination, writer)));
    if (!destination->report.path)
        return NULL;

    AUTO_PROFILE struct profile profile;
    profile_init(&profile);
    if (lseek(recording->fd, 0, SEEK_SET))
        return error_errno(errno, "cannot read %s", recording->path);
    TRY(profile_read(&profile, recording->fd, recording->path, warnings));
    return destination->settings->write_report(&profile, &destination->report);
}

struct output_file *destination_output(struct destination *destination)
{
    return destination->report.path ? &destination->report : &destination->recording;
}

struct error *destination_advise(const struct destination *destination, struct error *error)
{
    const char *path = destination->recording.part_path;
    if (error && (error->code == ENOSPC || error->code == EDQUOT))
        error = error_advise(error, "make room, or choose another place with -o");
    if (error && error->code == EFBIG)
        error = error_advise(error, "raise ulimit -f");
    return path ? error_advise(error, "what was written is in %s", path) : error;
}

struct error *destination_keep(struct destination *destination, struct error *error)
{
    error = destination_advise(destination, error);
    output_file_keep(&destination->recording);
    return error;
}
