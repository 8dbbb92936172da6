#include "profile/reader.h"

#include <inttypes.h>

#include "profile/pressure.h"
#include "profile/rows.h"

enum {
    LISTED_BYTES_FOR_ANY_FILE = 64 << 20,
    LISTED_BYTES_PER_BYTE = 256,
};

struct reader {
    struct profile *profile;
    struct chunk_reader chunks;
    size_t whole_chunks;
    VECTOR(uint16_t) depths;           /* of each stack */
    VECTOR(struct profile_name) names; /* of the frame whose rows are being read */
    uint64_t sample_count;
    uint64_t listed_bytes;
    struct intern level_sites;
    VECTOR(struct profile_sample) levels; /* the latest of each site */
};

/* Checks a row and adds it to the profile. */
typedef struct error *row_loader(struct reader *reader, const struct row *row);

static void reader_deinit(struct reader *reader)
{
    chunk_reader_deinit(&reader->chunks);
    vector_deinit(&reader->depths);
    vector_deinit(&reader->names);
    intern_deinit(&reader->level_sites);
    vector_deinit(&reader->levels);
}

static struct error *require(bool holds, const char *what)
{
    return holds ? NULL : error_new("%s is damaged", what);
}

static bool all_below(const uint64_t *values, size_t count, uint64_t limit)
{
    for (size_t i = 0; i < count; i++) {
        if (values[i] >= limit)
            return false;
    }
    return true;
}

static bool are_strings(const struct reader *reader, const uint64_t *values, size_t count)
{
    return all_below(values, count, intern_count(&reader->profile->strings));
}

static bool fit_32_bits(const uint64_t *values, size_t count)
{
    return all_below(values, count, UINT64_C(1) << 32);
}

/* Reports list these rows in full, and a row of one byte can name a string of 64 KiB. */
static struct error *require_listed(struct reader *reader, const uint64_t *strings, size_t count,
                                    const char *what)
{
    TRY(require(are_strings(reader, strings, count), what));
    for (size_t i = 0; i < count; i++)
        reader->listed_bytes += intern_bytes(&reader->profile->strings, strings[i]).size;

    uint64_t limit = LISTED_BYTES_FOR_ANY_FILE + reader->chunks.position * LISTED_BYTES_PER_BYTE;
    if (reader->listed_bytes > limit)
        return error_new("%s is over the limit of %" PRIu64 " bytes for all such text", what,
                         limit);
    return NULL;
}

static struct error *load_string(struct reader *reader, const struct row *row)
{
    struct intern *strings = &reader->profile->strings;
    struct bytes text = row->bytes;
    if (text.size > PROFILE_MAX_STRING_BYTES)
        return error_new("a string is over the limit of %d bytes", PROFILE_MAX_STRING_BYTES);

    size_t id = intern_count(strings);
    return require(!memchr(text.data, 0, text.size) &&
                       intern_add(strings, text.data, text.size) == id,
                   "a string");
}

static struct error *load_property(struct reader *reader, const struct row *row)
{
    const uint64_t *cell = row->values;
    TRY(require_listed(reader, cell, 2, "a property"));
    vector_push(&reader->profile->properties, (struct profile_property){cell[0], cell[1]});
    return NULL;
}

static struct error *load_warning(struct reader *reader, const struct row *row)
{
    TRY(require_listed(reader, row->values, 1, "a warning"));
    vector_push(&reader->profile->warnings, row->values[0]);
    return NULL;
}

static struct error *load_series(struct reader *reader, const struct row *row)
{
    const uint64_t *cell = row->values;
    TRY(require(are_strings(reader, cell, 4), "an event"));
    if (reader->profile->series.count == PROFILE_MAX_SERIES)
        return error_new("the events are over the limit of %d series", PROFILE_MAX_SERIES);
    vector_push(&reader->profile->series,
                (struct profile_series){cell[0], cell[1], cell[2], cell[3]});
    return NULL;
}

static struct error *load_thread(struct reader *reader, const struct row *row)
{
    const uint64_t *cell = row->values;
    TRY(require(fit_32_bits(cell, 3) && are_strings(reader, cell + 3, 4), "a thread"));
    struct profile_thread thread = {cell[0], cell[1], cell[2], cell[3], cell[4], cell[5], cell[6]};
    size_t id = reader->profile->threads.count;
    return require(profile_thread(reader->profile, &thread) == id, "a thread");
}

static struct error *load_object(struct reader *reader, const struct row *row)
{
    const uint64_t *cell = row->values;
    TRY(require_listed(reader, cell, 3, "an object"));
    profile_add_object(reader->profile, &(struct profile_object){
                                            .path = cell[0],
                                            .build_id = cell[1],
                                            .content_hash = cell[2],
                                            .has_symbols = cell[3],
                                            .image = row->bytes,
                                        });
    return NULL;
}

static struct error *load_segment(struct reader *reader, const struct row *row)
{
    const uint64_t *cell = row->values;
    TRY(require(cell[0] < reader->profile->objects.count, "a segment"));
    struct profile_object *object = &reader->profile->objects.items[cell[0]];
    if (object->segments.count >= PROFILE_MAX_SEGMENTS)
        return error_new("an object is over the limit of %d segments", PROFILE_MAX_SEGMENTS);
    vector_push(&object->segments, (struct profile_segment){cell[1], cell[2], cell[3]});
    return NULL;
}

static struct error *load_debug_link(struct reader *reader, const struct row *row)
{
    const uint64_t *cell = row->values;
    TRY(require(cell[0] < reader->profile->objects.count && are_strings(reader, cell + 1, 1) &&
                    fit_32_bits(cell + 2, 1),
                "a debug link"));
    struct profile_object *object = &reader->profile->objects.items[cell[0]];
    object->link_name = cell[1];
    object->link_crc = cell[2];
    return NULL;
}

static struct error *load_has_symbols(struct reader *reader, const struct row *row)
{
    TRY(require(row->values[0] < reader->profile->objects.count, "an object"));
    profile_mark_has_symbols(reader->profile, row->values[0]);
    return NULL;
}

static struct error *load_runtime(struct reader *reader, const struct row *row)
{
    const uint64_t *cell = row->values;
    TRY(require(cell[2] < reader->profile->objects.count, "a runtime"));
    uint64_t strings[] = {cell[0], cell[1], reader->profile->objects.items[cell[2]].path};
    TRY(require_listed(reader, strings, ARRAY_SIZE(strings), "a runtime"));
    vector_push(&reader->profile->runtimes,
                (struct profile_runtime){.kind = cell[0], .version = cell[1], .object = cell[2]});
    return NULL;
}

static struct error *load_loop_range(struct reader *reader, const struct row *row)
{
    const uint64_t *cell = row->values;
    TRY(require(cell[0] < reader->profile->runtimes.count && cell[1] <= cell[2] &&
                    cell[2] <= INT64_MAX,
                "an interpreter loop's range"));
    vector_push(&reader->profile->runtimes.items[cell[0]].ranges,
                (struct profile_range){cell[1], cell[2]});
    return NULL;
}

static struct error *load_frame(struct reader *reader, const struct row *row)
{
    struct profile *profile = reader->profile;
    const uint64_t *cell = row->values;
    bool has_object = cell[0] != FRAME_NATIVE || cell[1] < profile->objects.count;
    TRY(require(cell[0] <= FRAME_UNKNOWN && has_object && fit_32_bits(cell, 4), "a frame"));

    size_t id = profile->frames.count;
    return require(profile_frame(profile, cell[0], cell[1], cell[2] << 32 | cell[3]) == id,
                   "a frame");
}

static struct error *load_name(struct reader *reader, const struct row *row)
{
    struct profile *profile = reader->profile;
    const uint64_t *cell = row->values;
    uint64_t names_left = cell[2];
    TRY(require(fit_32_bits(cell, 6) && cell[0] < profile->frames.count &&
                    are_strings(reader, cell + 3, 2),
                "a frame's name"));
    if (reader->names.count + names_left > PROFILE_MAX_NAMES)
        return error_new("a frame is over the limit of %d names", PROFILE_MAX_NAMES);

    if (names_left)
        vector_push(&reader->names, (struct profile_name){cell[3], cell[4], cell[5]});
    if (names_left <= 1) {
        profile_name_frame(profile, cell[0], cell[1], reader->names.items, reader->names.count);
        reader->names.count = 0;
    }
    return NULL;
}

static struct error *load_stack(struct reader *reader, const struct row *row)
{
    struct profile *profile = reader->profile;
    const uint64_t *cell = row->values;
    size_t id = profile->stacks.count;
    TRY(require(cell[0] < id && cell[1] < profile->frames.count, "a stack"));

    uint32_t parent = id - 1 - cell[0];
    if (reader->depths.items[parent] >= PROFILE_MAX_DEPTH)
        return error_new("a stack is over the limit of %d frames", PROFILE_MAX_DEPTH);
    vector_push(&reader->depths, reader->depths.items[parent] + 1);
    return require(profile_stack(profile, parent, cell[1]) == id, "a stack");
}

static struct error *parse_sample(const struct reader *reader, const struct row *row,
                                  struct profile_sample *sample)
{
    const struct profile *profile = reader->profile;
    const uint64_t *cell = row->values;
    *sample =
        (struct profile_sample){cell[0], cell[1], cell[2], cell[3], cell[4], cell[5], cell[6]};
    return require(cell[0] <= INT64_MAX && cell[1] <= INT64_MAX - reader->sample_count &&
                       cell[3] < profile->series.count && cell[4] < profile->threads.count &&
                       cell[5] < profile->stacks.count && are_strings(reader, cell + 6, 1),
                   "a sample");
}

static struct error *load_sample(struct reader *reader, const struct row *row)
{
    struct profile_sample sample;
    TRY(parse_sample(reader, row, &sample));
    reader->sample_count += sample.count;
    vector_push(&reader->profile->samples, sample);
    return NULL;
}

static struct error *load_level(struct reader *reader, const struct row *row)
{
    struct profile_sample level;
    TRY(parse_sample(reader, row, &level));

    uint32_t site[] = {level.series, level.thread, level.stack, level.stop_reason};
    uint32_t id = intern_add(&reader->level_sites, site, sizeof(site));
    vector_resize(&reader->levels, intern_count(&reader->level_sites));
    reader->sample_count += level.count - reader->levels.items[id].count;
    reader->levels.items[id] = level;
    return NULL;
}

static struct error *load_heap_point(struct reader *reader, const struct row *row)
{
    const uint64_t *cell = row->values;
    TRY(require(cell[0] <= INT64_MAX && cell[1] <= INT64_MAX, "the heap's timeline"));
    vector_push(&reader->profile->heap_timeline, (struct profile_heap_point){cell[0], cell[1]});
    return NULL;
}

static struct error *load_pressure_point(struct reader *reader, const struct row *row)
{
    const uint64_t *cell = row->values;
    TRY(require(cell[0] <= INT64_MAX && MAX(cell[1], MAX(cell[2], cell[3])) <= PRESSURE_WINDOW_US,
                "the pressure"));
    vector_push(&reader->profile->pressure_timeline,
                (struct profile_pressure_point){cell[0], {cell[1], cell[2], cell[3]}});
    return NULL;
}

static struct error *load_probe(struct reader *reader, const struct row *row)
{
    const uint64_t *cell = row->values;
    TRY(require_listed(reader, cell, 4, "a probe"));
    vector_push(&reader->profile->probes,
                (struct profile_probe){cell[0], cell[1], cell[2], cell[3]});
    return NULL;
}

static struct error *load_totals(struct reader *reader, const struct row *row)
{
    const uint64_t *cell = row->values;
    TRY(require(all_below(cell, 6, UINT64_C(1) << 63), "a total"));
    reader->profile->totals =
        (struct profile_totals){cell[0], cell[1], cell[2], cell[3], cell[4], cell[5]};
    return NULL;
}

static row_loader *const loaders[CHUNK_KIND_COUNT] = {
    [CHUNK_STRINGS] = load_string,
    [CHUNK_PROPERTIES] = load_property,
    [CHUNK_WARNINGS] = load_warning,
    [CHUNK_SERIES] = load_series,
    [CHUNK_THREADS] = load_thread,
    [CHUNK_OBJECTS] = load_object,
    [CHUNK_HAS_SYMBOLS] = load_has_symbols,
    [CHUNK_FRAMES] = load_frame,
    [CHUNK_NAMES] = load_name,
    [CHUNK_STACKS] = load_stack,
    [CHUNK_SAMPLES] = load_sample,
    [CHUNK_TOTALS] = load_totals,
    [CHUNK_SEGMENTS] = load_segment,
    [CHUNK_DEBUG_LINKS] = load_debug_link,
    [CHUNK_RUNTIMES] = load_runtime,
    [CHUNK_LOOP_RANGES] = load_loop_range,
    [CHUNK_PROBES] = load_probe,
    [CHUNK_LEVELS] = load_level,
    [CHUNK_HEAP_TIMELINE] = load_heap_point,
    [CHUNK_PRESSURE] = load_pressure_point,
};

static struct error *load_chunk(struct reader *reader, const struct chunk *chunk)
{
    if (chunk->kind == CHUNK_END)
        return NULL;
    if (chunk->kind >= CHUNK_KIND_COUNT || !loaders[chunk->kind]) {
        struct bytes copy = {xmemdup(chunk->contents.data, chunk->contents.size),
                             chunk->contents.size};
        vector_push(&reader->profile->foreign_chunks,
                    (struct profile_foreign_chunk){chunk->kind, copy});
        return NULL;
    }

    struct row_reader rows;
    row_reader_init(&rows, chunk);
    reader->profile->has_unread_data |= rows.has_unknown_columns;
    for (struct row row = {0}; row_reader_next(&rows, &row);)
        TRY(loaders[chunk->kind](reader, &row));
    return require(!rows.failed, "a table");
}

static struct error *load_chunks(struct reader *reader)
{
    for (;; reader->whole_chunks++) {
        struct chunk chunk;
        bool found;
        struct error *error = chunk_reader_next(&reader->chunks, &chunk, &found);
        if (reader->profile->finished && (error || found)) {
            error_free(error);
            return error_new("more data follows the recording's end");
        }
        if (error || !found)
            return error;

        TRY(load_chunk(reader, &chunk));
        reader->profile->finished = chunk.kind == CHUNK_END;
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
    CLEANUP(reader_deinit) struct reader reader = {.profile = profile};
    vector_push(&reader.depths, 0);
    TRY(error_wrap(chunk_reader_init(&reader.chunks, fd, taken), "cannot read %s", name));

    AUTO_ERROR struct error *fault = load_chunks(&reader);
    profile->has_unread_data |= fault != NULL;
    vector_for_each (level, &reader.levels) {
        if (level->count || level->value)
            vector_push(&profile->samples, *level);
    }
    vector_deinit(&profile->renamed_frames);
    vector_deinit(&profile->changed_objects);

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
