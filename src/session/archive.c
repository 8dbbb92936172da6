#include "session/archive.h"

#include "profile/copy.h"
#include "profile/transfer.h"

struct error *archive_open(struct archive *archive, const struct session_settings *settings)
{
    TRY(destination_open(&archive->destination, settings->output, settings));
    profile_init(&archive->profile);
    profile_init(&archive->unpushed);
    archive->writer = profile_writer_new_queued(archive->destination.recording.fd);
    archive->is_open = true;
    return NULL;
}

void archive_deinit(struct archive *archive)
{
    destination_deinit(&archive->destination);
    if (!archive->is_open)
        return;
    profile_writer_free(archive->writer);
    profile_deinit(&archive->profile);
    profile_deinit(&archive->unpushed);
    error_free(archive->error);
    *archive = (struct archive){0};
}

static void append(struct profile *profile, const struct profile *slice)
{
    struct profile_totals *totals = &profile->totals;
    AUTO_TRANSFER struct transfer transfer = {.into = profile, .from = slice};
    if (!totals->start_unix_ns) {
        totals->start_unix_ns = slice->totals.start_unix_ns;
        transfer_description(&transfer);
    }
    transfer_remarks(&transfer);
    /* A slice also brings the names that came too late for earlier ones. */
    for (uint32_t id = 0; id < slice->frames.count; id++)
        transfer_frame(&transfer, id);

    profile_copy(profile, slice,
                 &(struct profile_copy_options){.samples = slice->samples.items,
                                                .sample_count = slice->samples.count,
                                                .shift_ns = (int64_t)totals->duration_ns});
    totals->duration_ns += slice->totals.duration_ns;
    totals->lost += slice->totals.lost;
    totals->fast_path += slice->totals.fast_path;
    totals->slow_path += slice->totals.slow_path;
    totals->processes += slice->totals.processes;
}

static struct error *write_slice(struct archive *archive, const struct profile *slice)
{
    if (profile_writer_is_behind(archive->writer))
        return error_new("its reader has stopped reading");
    append(&archive->profile, slice);
    TRY(profile_writer_flush(archive->writer, &archive->profile));
    if (!profile_writer_backlog(archive->writer))
        archive->written = (struct progress){archive->samples, archive->profile.totals.duration_ns};
    return NULL;
}

/* Takes `error`. */
static void note_failure(struct archive *archive, struct error *error)
{
    archive->error = error;
    if (error)
        archive->destination.settings->notices->warning("%s; pushing goes on", error->message);
}

void archive_add(struct archive *archive, const struct profile *slice)
{
    if (!archive->is_open)
        return;
    append(&archive->unpushed, slice);
    vector_for_each (sample, &slice->samples)
        archive->samples += sample->count;
    if (!archive->error && !archive->profile.totals.start_unix_ns)
        note_failure(archive,
                     destination_begin(&archive->destination, archive->writer, &archive->profile));
    if (!archive->error)
        note_failure(archive,
                     destination_blame(&archive->destination, write_slice(archive, slice)));
}

void archive_take_unpushed(struct archive *archive, struct profile *slice)
{
    if (!archive->is_open)
        return;
    profile_deinit(slice);
    *slice = archive->unpushed;
    slice->finished = true;
    profile_init(&archive->unpushed);
}

static struct error *complete(struct archive *archive)
{
    CLEANUP(warnings_deinit) struct warnings warnings;
    warnings_init(&warnings);
    TRY(error_advise(TAKE(archive->error), "%s",
                     loss_describe(archive->written, archive->samples).text));
    TRY(destination_blame(&archive->destination,
                          profile_writer_finish(archive->writer, &archive->profile)));
    TRY(destination_complete(&archive->destination, archive->writer, &warnings));
    return output_file_commit(destination_output(&archive->destination));
}

struct error *archive_finish(struct archive *archive)
{
    if (!archive->is_open)
        return NULL;

    struct destination *destination = &archive->destination;
    struct error *error = complete(archive);
    if (error)
        return destination_keep(destination, error);
    destination->settings->notices->note("wrote %s",
                                         output_file_name(destination_output(destination)));
    destination_deinit(destination);
    return NULL;
}
