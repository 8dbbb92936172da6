#include "cli/agent_archive.h"

#include "cli/messages.h"
#include "cli/report.h"
#include "profile/copy.h"
#include "profile/transfer.h"

struct error *archive_open(struct archive *archive, const char *path)
{
    bool is_report = report_is_implied(path);
    TRY(output_file_open(&archive->file, path, is_report ? OUTPUT_SHARED : OUTPUT_PRIVATE));
    profile_init(&archive->profile);
    archive->writer = is_report ? NULL : profile_writer_new(archive->file.fd);
    archive->is_open = true;
    return NULL;
}

void archive_deinit(struct archive *archive)
{
    if (!archive->is_open)
        return;
    profile_writer_free(archive->writer);
    profile_deinit(&archive->profile);
    output_file_deinit(&archive->file);
    error_free(archive->error);
    *archive = (struct archive){0};
}

static void copy_descriptions(struct profile *profile, const struct profile *slice)
{
    AUTO_TRANSFER struct transfer transfer = {.into = profile, .from = slice};
    if (!profile->totals.start_unix_ns) {
        profile->totals.start_unix_ns = slice->totals.start_unix_ns;
        transfer_description(&transfer);
    }
    transfer_remarks(&transfer);
}

void archive_add(struct archive *archive, const struct profile *slice)
{
    if (!archive->is_open || archive->error)
        return;

    struct profile *profile = &archive->profile;
    struct profile_totals *totals = &profile->totals;
    copy_descriptions(profile, slice);
    profile_copy(profile, slice,
                 &(struct profile_copy_options){.samples = slice->samples.items,
                                                .sample_count = slice->samples.count,
                                                .shift_ns = (int64_t)totals->duration_ns});
    totals->duration_ns += slice->totals.duration_ns;
    totals->lost += slice->totals.lost;
    totals->fast_path += slice->totals.fast_path;
    totals->slow_path += slice->totals.slow_path;
    totals->processes += slice->totals.processes;

    archive->error = archive->writer ? profile_writer_flush(archive->writer, profile) : NULL;
    if (archive->error)
        message_warning("cannot write %s: %s; pushing goes on", output_file_name(&archive->file),
                        archive->error->message);
}

struct error *archive_finish(struct archive *archive)
{
    if (!archive->is_open)
        return NULL;

    if (archive->writer) {
        struct error *error = TAKE(archive->error);
        if (!error)
            error = profile_writer_finish(archive->writer, &archive->profile);
        if (error)
            return output_file_keep(&archive->file, error_wrap(error, "cannot write %s",
                                                               output_file_name(&archive->file)));
    } else {
        archive->profile.finished = true;
        TRY(report_write_implied(&archive->profile, &archive->file));
    }
    TRY(output_file_commit(&archive->file));
    message_note("wrote %s", output_file_name(&archive->file));
    return NULL;
}
