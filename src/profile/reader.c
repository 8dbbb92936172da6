#include "profile/reader.h"

#include <inttypes.h>

#include "profile/loader.h"
#include "profile/rows.h"

struct reader {
    struct chunk_reader chunks;
    size_t whole_chunks;
    struct loader loader;
};

static void reader_deinit(struct reader *reader)
{
    chunk_reader_deinit(&reader->chunks);
    loader_deinit(&reader->loader);
}

static struct error *load_chunks(struct reader *reader, struct profile *profile)
{
    for (;; reader->whole_chunks++) {
        struct chunk chunk;
        bool found;
        struct error *error = chunk_reader_next(&reader->chunks, &chunk, &found);
        if (profile->finished && (error || found)) {
            error_free(error);
            return error_new("more data follows the recording's end");
        }
        if (error || !found)
            return error;

        TRY(loader_add(&reader->loader, &chunk, reader->chunks.position));
        profile->finished = chunk.kind == CHUNK_END;
    }
}

struct error *profile_read(struct profile *profile, int fd, const char *name,
                           struct warnings *warnings)
{
    return profile_read_rest(profile, (struct bytes){0}, fd, name, warnings);
}

struct error *profile_read_rest(struct profile *profile, struct bytes taken, int fd,
                                const char *name, struct warnings *warnings)
{
    CLEANUP(reader_deinit) struct reader reader = {0};
    loader_init(&reader.loader, profile);
    TRY(error_wrap(chunk_reader_init(&reader.chunks, fd, taken), "cannot read %s", name));

    AUTO_ERROR struct error *fault = load_chunks(&reader, profile);
    profile->has_unread_data |= fault != NULL;
    loader_finish(&reader.loader);

    if (!reader.whole_chunks)
        return error_new("cannot read %s: %s before any data", name,
                         fault ? fault->message : "the file is cut off");
    if (fault)
        warnings_add(warnings, "%s: %s at byte %" PRIu64 "; using what comes before", name,
                     fault->message, reader.chunks.position);
    else if (!profile->finished)
        warnings_add(warnings,
                     "%s is unfinished: it is cut off, or its recorder was killed or still runs; "
                     "using what it holds",
                     name);
    return NULL;
}
