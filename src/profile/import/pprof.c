#include "profile/import/pprof.h"

#include "base/protobuf.h"
#include "base/text.h"
#include "profile/import/builder.h"
#include "profile/import/pprof_frames.h"
#include "profile/import/pprof_types.h"

/* How the fields from the sample types to the strings begin. One may be longer than the head. */
#define TABLE_TAGS "\x0a\x12\x1a\x22\x2a\x32"

enum {
    DECIMAL = 10,
    FIELDS_OF_A_MESSAGE = 4, /* text that happens to parse does not get this far */
};

typedef VECTOR(uint64_t) numbers;

struct reader {
    struct import_builder builder;
    struct pprof_tables tables;
    struct pprof_types types;
    struct table frames;         /* location id → frame + 1 */
    VECTOR(uint32_t) name_bytes; /* for each frame */

    /* Of the sample that is being read. */
    numbers locations;
    numbers values;
    struct profile_thread thread;
};

#define THREAD_FIELD(member) offsetof(struct profile_thread, member)

static const struct {
    const char *key;
    size_t field;
    bool is_number;
} thread_labels[] = {
    {"thread", THREAD_FIELD(name), false},         {"thread name", THREAD_FIELD(name), false},
    {"thread_name", THREAD_FIELD(name), false},    {"thread.name", THREAD_FIELD(name), false},
    {"comm", THREAD_FIELD(name), false},           {"process", THREAD_FIELD(process_name), false},
    {"container", THREAD_FIELD(container), false}, {"pid", THREAD_FIELD(pid), true},
    {"process.pid", THREAD_FIELD(pid), true},      {"tid", THREAD_FIELD(tid), true},
    {"thread.id", THREAD_FIELD(tid), true},
};

static void reader_deinit(struct reader *reader)
{
    import_builder_deinit(&reader->builder);
    pprof_tables_deinit(&reader->tables);
    table_deinit(&reader->frames);
    vector_deinit(&reader->name_bytes);
    vector_deinit(&reader->locations);
    vector_deinit(&reader->values);
}

bool pprof_is_likely(struct bytes head)
{
    bool is_binary = false;
    for (size_t i = 0; i < head.size; i++)
        is_binary |= head.data[i] < '\t' || (head.data[i] > '\r' && head.data[i] < '\033');

    size_t fields = 0;
    struct cursor cursor = cursor_over(head);
    for (struct protobuf_field field; protobuf_next(&cursor, &field); fields++) {
        bool is_number = field.number > PROFILE_STRING_TABLE;
        if (!field.number || (!is_number && !field.bytes.data))
            return false;
        if (fields == FIELDS_OF_A_MESSAGE)
            break;
    }
    return is_binary &&
           (fields >= FIELDS_OF_A_MESSAGE || (head.data[0] && strchr(TABLE_TAGS, head.data[0])));
}

/* Adds one number, or a packed list of them. */
static struct error *read_numbers(const struct protobuf_field *field, const char *noun,
                                  size_t limit, numbers *list)
{
    if (!field->bytes.data)
        vector_push(list, field->value);
    struct cursor cursor = cursor_over(field->bytes);
    while (cursor_left(&cursor) && list->count <= limit)
        vector_push(list, cursor_uleb(&cursor));
    if (list->count > limit)
        return error_new("it has more %s than the limit of %s", noun, text_count(limit).text);
    return pprof_check(&cursor);
}

static struct error *read_label(struct reader *reader, struct bytes message)
{
    const struct profile *profile = reader->builder.profile;
    struct pprof_numbers label;
    uint32_t key;
    uint32_t text;
    TRY(pprof_numbers(message, &label));
    TRY(pprof_string(&reader->tables, label.of[LABEL_KEY], &key));
    TRY(pprof_string(&reader->tables, label.of[LABEL_STR], &text));

    for (size_t i = 0; i < ARRAY_SIZE(thread_labels); i++) {
        if (strcasecmp(profile_text(profile, key), thread_labels[i].key) != 0)
            continue;
        uint32_t value = text;
        if (thread_labels[i].is_number)
            value =
                text ? strtoul(profile_text(profile, text), NULL, DECIMAL) : label.of[LABEL_NUM];
        memcpy((char *)&reader->thread + thread_labels[i].field, &value, sizeof(value));
    }
    return NULL;
}

static struct error *read_sample(struct reader *reader, struct bytes message)
{
    reader->locations.count = reader->values.count = 0;
    reader->thread = (struct profile_thread){0};
    struct cursor cursor = cursor_over(message);
    for (struct protobuf_field field; protobuf_next(&cursor, &field);) {
        if (field.number == SAMPLE_LOCATION_ID)
            TRY(read_numbers(&field, "frames", PROFILE_MAX_DEPTH, &reader->locations));
        else if (field.number == SAMPLE_VALUE)
            TRY(read_numbers(&field, "values", PPROF_MAX_TYPES, &reader->values));
        else if (field.number == SAMPLE_LABEL)
            TRY(read_label(reader, field.bytes));
    }
    TRY(pprof_check(&cursor));
    if (reader->values.count != reader->types.column_count)
        return error_new("it has %zu values for %zu sample types", reader->values.count,
                         reader->types.column_count);

    reader->thread.process = reader->thread.pid;
    if (!reader->thread.name)
        reader->thread.name = profile_string(reader->builder.profile, PROFILE_NO_THREAD);
    return NULL;
}

static struct error *find_frame(struct reader *reader, uint64_t location, uint32_t *id)
{
    uint64_t known = table_get(&reader->frames, location);
    *id = known - 1;
    if (known)
        return NULL;
    TRY(pprof_frame(&reader->tables, location, id));
    table_set(&reader->frames, location, *id + 1);

    const struct profile *profile = reader->builder.profile;
    const struct profile_frame *frame = &profile->frames.items[*id];
    uint32_t bytes = 0;
    for (size_t i = frame->first_name; i < frame->first_name + frame->name_count; i++)
        bytes += intern_bytes(&profile->strings, profile->names.items[i].function).size + 1;
    vector_resize(&reader->name_bytes, profile->frames.count);
    reader->name_bytes.items[*id] = bytes;
    if (profile->names.count > IMPORT_MAX_CALLS)
        return error_new("the locations have more lines than the limit of %s",
                         text_count(IMPORT_MAX_CALLS).text);
    return NULL;
}

static bool is_mark(const struct profile *profile, uint32_t id, const char *mark)
{
    const struct profile_frame *frame = &profile->frames.items[id];
    return frame->kind == FRAME_UNKNOWN &&
           !strcmp(profile_text(profile, profile->names.items[frame->first_name].function), mark);
}

static struct error *find_stack(struct reader *reader, struct profile_sample *sample)
{
    struct profile *profile = reader->builder.profile;
    size_t bytes = 0;
    for (size_t i = reader->locations.count; i--;) {
        uint32_t frame;
        TRY(find_frame(reader, reader->locations.items[i], &frame));
        bytes += reader->name_bytes.items[frame];
        if (bytes > IMPORT_MAX_STACK_BYTES)
            return error_new("its names are longer than the limit of %s bytes for a stack",
                             text_count(IMPORT_MAX_STACK_BYTES).text);

        if (!sample->stack && is_mark(profile, frame, PROFILE_TRUNCATED))
            import_mark_truncated(profile, sample);
        else if (sample->stack || !is_mark(profile, frame, PROFILE_NO_FRAMES))
            sample->stack = import_stack(&reader->builder, sample->thread, sample->stack, frame);
    }
    return NULL;
}

/* Adds a sample for each series. */
static struct error *add_values(struct reader *reader, struct profile_sample sample)
{
    const struct pprof_types *types = &reader->types;
    for (size_t i = 0; i < types->count; i++) {
        const struct pprof_type *type = &types->items[i];
        uint64_t value = reader->values.items[type->column];
        if (value > INT64_MAX)
            return error_new("its value for '%s' is negative, as in a comparison of two profiles; "
                             "give the profiles themselves to 'hotwick diff'",
                             type->name);
        if (__builtin_mul_overflow(value, type->factor,
                                   type->is_count ? &sample.count : &sample.value))
            return error_new("its value for '%s' is more than 64 bits can hold", type->name);
        if (i + 1 < types->count && type[1].series == type->series)
            continue;

        sample.series = type->series;
        if (!reader->builder.profile->series.items[type->series].count_metric)
            sample.count = sample.value > 0;
        /* The first is added even if it is 0, so that every sample counts against the limits. */
        if (sample.count || sample.value || !sample.series)
            TRY(import_sample(&reader->builder, &sample));
        sample.count = sample.value = 0;
    }
    return NULL;
}

static struct error *add_sample(struct reader *reader, struct bytes message)
{
    TRY(read_sample(reader, message));
    struct profile_sample sample = {.thread =
                                        profile_thread(reader->builder.profile, &reader->thread)};
    TRY(find_stack(reader, &sample));
    return add_values(reader, sample);
}

/* A bit for each column that has a negative value. Damage is reported when samples are added. */
static uint64_t find_negative_columns(struct bytes message)
{
    uint64_t columns = 0;
    AUTO_VECTOR numbers values = {0};
    struct cursor cursor = cursor_over(message);
    for (struct protobuf_field sample; protobuf_next(&cursor, &sample);) {
        if (sample.number != PROFILE_SAMPLE)
            continue;
        values.count = 0;
        struct cursor fields = cursor_over(sample.bytes);
        for (struct protobuf_field field;
             values.count <= PPROF_MAX_TYPES && protobuf_next(&fields, &field);) {
            if (field.number == SAMPLE_VALUE)
                error_free(read_numbers(&field, "values", PPROF_MAX_TYPES, &values));
        }
        for (size_t i = 0; i < MIN(values.count, PPROF_MAX_TYPES); i++)
            columns |= (uint64_t)(values.items[i] > INT64_MAX) << i;
    }
    return columns;
}

struct error *pprof_read(struct profile *profile, struct bytes message)
{
    CLEANUP(reader_deinit)
    struct reader reader = {.builder = {.profile = profile}, .tables = {.profile = profile}};
    TRY(pprof_tables_load(&reader.tables, message));
    TRY(pprof_types_load(&reader.types, &reader.tables, message, find_negative_columns(message)));

    size_t number = 0;
    struct cursor cursor = cursor_over(message);
    for (struct protobuf_field field; protobuf_next(&cursor, &field);) {
        if (field.number == PROFILE_SAMPLE)
            TRY(error_wrap(add_sample(&reader, field.bytes), "pprof sample %zu", ++number));
        else if (field.number == PROFILE_TIME_NANOS && field.value <= INT64_MAX)
            profile->totals.start_unix_ns = field.value;
        else if (field.number == PROFILE_DURATION_NANOS && field.value <= INT64_MAX)
            profile->totals.duration_ns = field.value;
    }
    profile->origin = ORIGIN_PPROF;
    return NULL;
}
