#include "format/pprof.h"

#include "analysis/labels.h"
#include "base/gzip.h"
#include "base/protobuf.h"
#include "format/format.h"
#include "format/locations.h"
#include "profile/pprof_fields.h"

struct encoder {
    const struct pprof_contents *contents;
    struct locations locations;
    struct buffer *out;
};

static void put_string(struct encoder *encoder, uint32_t field, const char *text)
{
    protobuf_number(encoder->out, field, locations_string(&encoder->locations, text));
}

static void put_type(struct encoder *encoder, uint32_t field, const struct sample_type *type)
{
    size_t message = protobuf_begin(encoder->out, field);
    put_string(encoder, VALUE_TYPE_TYPE, type->name);
    put_string(encoder, VALUE_TYPE_UNIT, type->unit);
    protobuf_end(encoder->out, message);
}

static void put_label(struct encoder *encoder, const char *key, const char *text, uint64_t number)
{
    if (!*text && !number)
        return;
    size_t message = protobuf_begin(encoder->out, SAMPLE_LABEL);
    put_string(encoder, LABEL_KEY, key);
    put_string(encoder, LABEL_STR, text);
    protobuf_number(encoder->out, LABEL_NUM, number);
    protobuf_end(encoder->out, message);
}

static void put_labels(struct encoder *encoder, const struct profile_thread *thread)
{
    const struct profile *profile = encoder->contents->profile;
    const char *name = labels_thread_name(profile_text(profile, thread->name));
    put_label(encoder, "thread", strcmp(name, PROFILE_NO_THREAD) ? name : "", 0);
    put_label(encoder, "process", profile_text(profile, thread->process_name), 0);
    put_label(encoder, "container", profile_text(profile, thread->container), 0);
    put_label(encoder, "pid", "", thread->pid);
    put_label(encoder, "tid", "", thread->tid);
}

static void put_sample(struct encoder *encoder, struct sample_range equal)
{
    const struct pprof_contents *contents = encoder->contents;
    struct buffer *out = encoder->out;
    size_t message = protobuf_begin(out, PROFILE_SAMPLE);

    size_t list = protobuf_begin(out, SAMPLE_LOCATION_ID);
    locations_pack_stack(&encoder->locations, equal.items, contents->max_depth, out);
    protobuf_end(out, list);

    list = protobuf_begin(out, SAMPLE_VALUE);
    vector_for_each (type, contents->types) {
        uint64_t sum = 0;
        for (size_t i = 0; i < equal.count; i++)
            sum =
                sample_value_add(sum, sample_type_value(type, contents->profile, equal.items + i));
        buffer_uleb(out, sum);
    }
    protobuf_end(out, list);

    if (contents->has_labels)
        put_labels(encoder, &contents->profile->threads.items[equal.items->thread]);
    protobuf_end(out, message);
}

/* Every location is named already; "has functions" keeps pprof from guessing at other names. */
static void put_mapping(struct encoder *encoder, uint32_t id)
{
    const struct location_mapping *mapping = locations_mapping(&encoder->locations, id);
    struct buffer *out = encoder->out;
    size_t message = protobuf_begin(out, PROFILE_MAPPING);
    protobuf_number(out, MAPPING_ID, id);
    protobuf_number(out, MAPPING_MEMORY_START, mapping->start);
    protobuf_number(out, MAPPING_MEMORY_LIMIT, mapping->limit);
    protobuf_number(out, MAPPING_FILE_OFFSET, mapping->offset);
    protobuf_number(out, MAPPING_FILENAME, mapping->path);
    put_string(encoder, MAPPING_BUILD_ID,
               profile_text(encoder->contents->profile, mapping->build_id));
    protobuf_number(out, MAPPING_HAS_FUNCTIONS, true);
    protobuf_end(out, message);
}

static void put_location(struct encoder *encoder, uint32_t id)
{
    const struct location *location = locations_entry(&encoder->locations, id);
    struct buffer *out = encoder->out;
    size_t message = protobuf_begin(out, PROFILE_LOCATION);
    protobuf_number(out, LOCATION_ID, id);
    protobuf_number(out, LOCATION_MAPPING_ID, location->mapping);
    protobuf_number(out, LOCATION_ADDRESS, location->address);
    for (size_t i = 0; i < location->line_count; i++) {
        size_t line = protobuf_begin(out, LOCATION_LINE);
        protobuf_number(out, LINE_FUNCTION_ID, location->lines[i].function);
        protobuf_number(out, LINE_LINE, location->lines[i].line);
        protobuf_end(out, line);
    }
    protobuf_end(out, message);
}

static void put_function(struct encoder *encoder, uint32_t id)
{
    const struct location_function *function = locations_function(&encoder->locations, id);
    size_t message = protobuf_begin(encoder->out, PROFILE_FUNCTION);
    protobuf_number(encoder->out, FUNCTION_ID, id);
    protobuf_number(encoder->out, FUNCTION_NAME, function->name);
    protobuf_number(encoder->out, FUNCTION_FILENAME, function->file);
    protobuf_number(encoder->out, FUNCTION_START_LINE, function->start_line);
    protobuf_end(encoder->out, message);
}

static void put_tables(struct encoder *encoder)
{
    const struct locations *locations = &encoder->locations;
    for (uint32_t id = 1; id < intern_count(&locations->mappings); id++)
        put_mapping(encoder, id);
    for (uint32_t id = 1; id < intern_count(&locations->entries); id++)
        put_location(encoder, id);
    for (uint32_t id = 1; id < intern_count(&locations->functions); id++)
        put_function(encoder, id);
    for (uint32_t id = 0; id < intern_count(&locations->strings); id++)
        protobuf_bytes(encoder->out, PROFILE_STRING_TABLE, intern_bytes(&locations->strings, id));
}

static void put_head(struct encoder *encoder)
{
    const struct pprof_contents *contents = encoder->contents;
    vector_for_each (type, contents->types)
        put_type(encoder, PROFILE_SAMPLE_TYPE, type);
    if (contents->default_type)
        put_string(encoder, PROFILE_DEFAULT_SAMPLE_TYPE, contents->default_type->name);
    if (contents->period_type) {
        put_type(encoder, PROFILE_PERIOD_TYPE, contents->period_type);
        protobuf_number(
            encoder->out, PROFILE_PERIOD,
            sample_range_period(contents->samples, contents->profile, contents->period_type));
    }
    protobuf_number(encoder->out, PROFILE_TIME_NANOS, contents->start_unix_ns);
    protobuf_number(encoder->out, PROFILE_DURATION_NANOS, contents->profile->totals.duration_ns);
}

/* pprof takes the first mapping for the program: here, the first file that is no library. */
static void add_program_first(struct encoder *encoder)
{
    const struct profile *profile = encoder->contents->profile;
    struct sample_range rest = encoder->contents->samples;
    while (rest.count) {
        uint32_t stack = sample_range_take_equal(&rest).items->stack;
        for (size_t depth = 0; stack && depth < encoder->contents->max_depth; depth++) {
            uint32_t id = profile->stacks.items[stack].frame;
            const struct profile_frame *frame = &profile->frames.items[id];
            stack = profile->stacks.items[stack].parent;
            if (frame->kind != FRAME_NATIVE)
                continue;
            const char *path = profile_text(profile, profile->objects.items[frame->object].path);
            if (*path != '[' && !strstr(file_base_name(path), ".so")) {
                locations_of_frame(&encoder->locations, id);
                return;
            }
        }
    }
}

size_t pprof_encode(const struct pprof_contents *contents, struct buffer *out)
{
    struct encoder encoder = {.contents = contents, .out = out};
    locations_init(&encoder.locations, contents->profile);
    put_head(&encoder);
    add_program_first(&encoder);

    size_t count = 0;
    for (struct sample_range rest = contents->samples; rest.count; count++)
        put_sample(&encoder, sample_range_take_equal(&rest));

    put_tables(&encoder);
    locations_deinit(&encoder.locations);
    return count;
}

/* A heap's levels have no time, so a filter by time would make them wrong. */
static void choose_types(const struct selection *selection, sample_types *types)
{
    bool has_times = false;
    for (size_t i = 0; selection->filter && i < selection->filter->terms.count; i++) {
        has_times |= selection->filter->terms.items[i].kind == FILTER_FROM ||
                     selection->filter->terms.items[i].kind == FILTER_TO;
    }

    AUTO_VECTOR sample_types all = {0};
    sample_types_of_event(selection->profile, selection->event, &all);
    vector_for_each (type, &all) {
        if (!has_times || !type->is_level)
            vector_push(types, *type);
    }
    if (!types->count) /* pprof reads no profile without one */
        vector_push(types, (struct sample_type){"", "", "samples", "count", .is_count = true});
}

void format_pprof(struct sink *sink, const struct selection *selection,
                  const struct format_options *options)
{
    (void)options;
    AUTO_VECTOR sample_types types = {0};
    choose_types(selection, &types);
    AUTO_VECTOR sample_list samples = {0};
    sample_list_of_event(selection->profile, selection->event, selection, &samples);
    vector_sort(&samples, sample_compare);

    struct pprof_contents contents = {
        .profile = selection->profile,
        .samples = {samples.items, samples.count},
        .types = &types,
        .default_type = sample_types_find(&types, selection->metric),
        .period_type = sample_types_period(&types),
        .start_unix_ns = selection->profile->totals.start_unix_ns,
        .max_depth = SIZE_MAX,
        .has_labels = true,
    };
    AUTO_BUFFER struct buffer message = {0};
    pprof_encode(&contents, &message);
    gzip_compress(&sink->text, buffer_bytes(&message));
}
