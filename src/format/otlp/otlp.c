#include "format/otlp/otlp.h"

#include <ctype.h>
#include <xxhash.h>

#include "analysis/labels.h"
#include "base/clock.h"
#include "base/protobuf.h"
#include "format/format.h"
#include "format/otlp/dictionary.h"

/* Field numbers of profiles.proto, resource.proto and common.proto, in OTLP 1.11. */
enum {
    DATA_RESOURCE_PROFILES = 1,
    DATA_DICTIONARY = 2,

    RESOURCE_PROFILES_RESOURCE = 1,
    RESOURCE_PROFILES_SCOPE_PROFILES = 2,

    RESOURCE_ATTRIBUTES = 1,

    KEY_VALUE_KEY = 1,
    KEY_VALUE_VALUE = 2,

    SCOPE_PROFILES_SCOPE = 1,
    SCOPE_PROFILES_PROFILES = 2,

    SCOPE_NAME = 1,
    SCOPE_VERSION = 2,

    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLES = 2,
    PROFILE_TIME_UNIX_NANO = 3,
    PROFILE_DURATION_NANO = 4,
    PROFILE_PERIOD_TYPE = 5,
    PROFILE_PERIOD = 6,
    PROFILE_ID = 7,

    VALUE_TYPE_TYPE = 1,
    VALUE_TYPE_UNIT = 2,

    SAMPLE_STACK = 1,
    SAMPLE_ATTRIBUTES = 2,
    SAMPLE_VALUES = 4,
    SAMPLE_TIMESTAMPS = 5,
};

enum {
    MAX_SAMPLES = 16000 /* messages in a profile; Pyroscope refuses more */
};

#define ATTRIBUTE_PID "process.pid"

struct encoder {
    const struct otlp_contents *contents;
    struct otlp_dictionary dictionary;
    bool has_values;        /* false if each timestamp counts as 1 */
    struct table namesakes; /* a process's name → how many profiles have had it */
    struct buffer *out;
};

/* A process that has taken another name or cgroup is another resource. */
static int compare_processes(const struct profile *profile, const struct profile_sample *a,
                             const struct profile_sample *b)
{
    const struct profile_thread *left = &profile->threads.items[a->thread];
    const struct profile_thread *right = &profile->threads.items[b->thread];
    return COMPARE(left->process, right->process)
               ?: COMPARE(left->pid, right->pid)
               ?: COMPARE(left->process_name, right->process_name)
               ?: COMPARE(left->cgroup, right->cgroup)
               ?: COMPARE(left->container, right->container);
}

static int compare_samples(const void *a, const void *b, void *profile)
{
    const struct profile_sample *left = a;
    const struct profile_sample *right = b;
    return compare_processes(profile, left, right)
               ?: sample_compare(left, right) ?: COMPARE(left->time_ns, right->time_ns);
}

void otlp_prepare(sample_list *samples, const struct profile *profile,
                  const struct sample_type *type)
{
    size_t kept = 0;
    vector_for_each (sample, samples) {
        if (sample_type_value(type, profile, sample))
            samples->items[kept++] = *sample;
    }
    samples->count = kept;
    if (kept)
        qsort_r(samples->items, kept, sizeof(*samples->items), compare_samples, (void *)profile);
}

static void put_key_value(struct buffer *out, const char *key, struct otlp_value value)
{
    size_t message = protobuf_begin(out, RESOURCE_ATTRIBUTES);
    size_t text = protobuf_begin(out, KEY_VALUE_KEY);
    text_printable(out, key);
    protobuf_end(out, text);
    otlp_put_value(out, KEY_VALUE_VALUE, value);
    protobuf_end(out, message);
}

static void put_resource(struct encoder *encoder, const struct profile_thread *thread)
{
    CLEANUP(resource_labels_release) resource_labels labels = {0};
    resource_labels_of_thread(encoder->contents->profile, thread, encoder->contents->resource,
                              &labels);

    size_t message = protobuf_begin(encoder->out, RESOURCE_PROFILES_RESOURCE);
    vector_for_each (label, &labels)
        put_key_value(encoder->out, label->key, (struct otlp_value){.text = label->value});
    if (!resource_labels_find(&labels, ATTRIBUTE_PID))
        put_key_value(encoder->out, ATTRIBUTE_PID, (struct otlp_value){.number = thread->pid});
    protobuf_end(encoder->out, message);
}

/* Pyroscope refuses a type with a dash, and makes a metric's name of the period's type. */
static void put_type(struct encoder *encoder, uint32_t field, const struct sample_type *type)
{
    struct locations *locations = &encoder->dictionary.locations;
    AUTO_FREE char *name = xstrdup(type->name);
    for (char *at = name; *at; at++) {
        if (!isascii(*at) || !isalnum((unsigned char)*at))
            *at = '_';
    }

    size_t message = protobuf_begin(encoder->out, field);
    protobuf_number(encoder->out, VALUE_TYPE_TYPE, locations_string(locations, name));
    protobuf_number(encoder->out, VALUE_TYPE_UNIT, locations_string(locations, type->unit));
    protobuf_end(encoder->out, message);
}

static void put_thread(struct encoder *encoder, const struct profile_thread *thread)
{
    struct otlp_value name = {
        .text = labels_thread_name(profile_text(encoder->contents->profile, thread->name))};
    struct otlp_value id = {.number = thread->tid};
    size_t list = protobuf_begin(encoder->out, SAMPLE_ATTRIBUTES);
    buffer_uleb(encoder->out, otlp_dictionary_attribute(&encoder->dictionary, "thread.name", name));
    buffer_uleb(encoder->out, otlp_dictionary_attribute(&encoder->dictionary, "thread.id", id));
    protobuf_end(encoder->out, list);
}

static bool needs_values(const struct otlp_contents *contents)
{
    for (size_t i = 0; i < contents->samples.count; i++) {
        if (contents->type->is_level || strcmp(contents->type->unit, "count") != 0 ||
            sample_type_value(contents->type, contents->profile, &contents->samples.items[i]) != 1)
            return true;
    }
    return false;
}

/*
 * Takes the samples that share one message. Pyroscope refuses a message with several values, and
 * devfiler counts only timestamps. So a message has timestamps alone, or one value with its time,
 * or the sum of a level, which has no time.
 */
static struct sample_range take_message(const struct encoder *encoder, struct sample_range *rest)
{
    if (!encoder->has_values || encoder->contents->type->is_level)
        return sample_range_take_equal(rest);
    rest->count--;
    return (struct sample_range){rest->items++, 1};
}

static void put_observations(struct encoder *encoder, struct sample_range equal)
{
    const struct profile *profile = encoder->contents->profile;
    const struct sample_type *type = encoder->contents->type;
    struct buffer *out = encoder->out;

    if (encoder->has_values) {
        uint64_t sum = 0;
        for (size_t i = 0; i < equal.count; i++)
            sum = sample_value_add(sum, sample_type_value(type, profile, &equal.items[i]));
        size_t list = protobuf_begin(out, SAMPLE_VALUES);
        buffer_uleb(out, sum);
        protobuf_end(out, list);
    }
    if (type->is_level)
        return;

    size_t list = protobuf_begin(out, SAMPLE_TIMESTAMPS);
    for (size_t i = 0; i < equal.count; i++)
        protobuf_packed_fixed64(out, profile->totals.start_unix_ns + equal.items[i].time_ns);
    protobuf_end(out, list);
}

static void put_sample(struct encoder *encoder, struct sample_range equal)
{
    size_t message = protobuf_begin(encoder->out, PROFILE_SAMPLES);
    protobuf_number(encoder->out, SAMPLE_STACK,
                    otlp_dictionary_stack(&encoder->dictionary, equal.items));
    put_thread(encoder, &encoder->contents->profile->threads.items[equal.items->thread]);
    put_observations(encoder, equal);
    protobuf_end(encoder->out, message);
}

/* The profile's time must take in every sample's, and its end does not count. */
static uint64_t duration_of(const struct profile *profile, struct sample_range samples)
{
    uint64_t duration_ns = profile->totals.duration_ns;
    for (size_t i = 0; i < samples.count; i++)
        duration_ns = MAX(duration_ns, samples.items[i].time_ns + 1);
    return duration_ns;
}

/*
 * Pyroscope makes no label of a process's id, and can take profiles with the same labels and
 * millisecond for replicas of one. So each profile of a name begins 1 ms before the last.
 */
static uint64_t take_lead_ns(struct encoder *encoder, const struct profile_sample *sample)
{
    const struct profile *profile = encoder->contents->profile;
    uint32_t name = profile->threads.items[sample->thread].process_name;
    uint64_t earlier = table_get(&encoder->namesakes, name);
    table_set(&encoder->namesakes, name, earlier + 1);
    return MIN(earlier * NS_PER_MS, profile->totals.start_unix_ns);
}

/* Takes as many samples off `rest` as fit. `resource` is where their ResourceProfiles begins. */
static void put_profile(struct encoder *encoder, struct sample_range *rest, size_t resource)
{
    const struct otlp_contents *contents = encoder->contents;
    struct buffer *out = encoder->out;
    size_t message = protobuf_begin(out, SCOPE_PROFILES_PROFILES);
    put_type(encoder, PROFILE_SAMPLE_TYPE, contents->type);
    struct sample_range samples = *rest;
    for (size_t count = 0; rest->count && count < MAX_SAMPLES; count++)
        put_sample(encoder, take_message(encoder, rest));
    samples.count -= rest->count;

    uint64_t lead_ns = take_lead_ns(encoder, samples.items);
    protobuf_fixed64(out, PROFILE_TIME_UNIX_NANO,
                     contents->profile->totals.start_unix_ns - lead_ns);
    protobuf_number(out, PROFILE_DURATION_NANO, duration_of(contents->profile, samples) + lead_ns);
    if (contents->period_type) {
        put_type(encoder, PROFILE_PERIOD_TYPE, contents->period_type);
        protobuf_number(out, PROFILE_PERIOD,
                        sample_range_period(samples, contents->profile, contents->period_type));
    }

    /* An id that follows from the contents lets a store recognise what it has got before. */
    const char *type = contents->type->name;
    XXH128_hash_t id = XXH3_128bits_withSeed(out->data + resource, out->size - resource,
                                             XXH3_64bits(type, strlen(type)));
    protobuf_bytes(out, PROFILE_ID, (struct bytes){(const uint8_t *)&id, sizeof(id)});
    protobuf_end(out, message);
}

static void put_process(struct encoder *encoder, struct sample_range samples)
{
    struct buffer *out = encoder->out;
    size_t resource = protobuf_begin(out, DATA_RESOURCE_PROFILES);
    put_resource(encoder, &encoder->contents->profile->threads.items[samples.items->thread]);

    size_t scope_profiles = protobuf_begin(out, RESOURCE_PROFILES_SCOPE_PROFILES);
    size_t scope = protobuf_begin(out, SCOPE_PROFILES_SCOPE);
    protobuf_text(out, SCOPE_NAME, "hotwick");
    protobuf_text(out, SCOPE_VERSION, HOTWICK_VERSION);
    protobuf_end(out, scope);
    while (samples.count)
        put_profile(encoder, &samples, resource);
    protobuf_end(out, scope_profiles);
    protobuf_end(out, resource);
}

void otlp_encode(const struct otlp_contents *contents, struct buffer *out)
{
    struct encoder encoder = {
        .contents = contents, .has_values = needs_values(contents), .out = out};
    otlp_dictionary_init(&encoder.dictionary, contents->profile, contents->max_depth);

    const struct profile_sample *samples = contents->samples.items;
    for (size_t first = 0, end = 0; first < contents->samples.count; first = end) {
        while (end < contents->samples.count &&
               !compare_processes(contents->profile, &samples[first], &samples[end]))
            end++;
        put_process(&encoder, (struct sample_range){samples + first, end - first});
    }

    size_t dictionary = protobuf_begin(out, DATA_DICTIONARY);
    otlp_dictionary_encode(&encoder.dictionary, out);
    protobuf_end(out, dictionary);
    otlp_dictionary_deinit(&encoder.dictionary);
    table_deinit(&encoder.namesakes);
}

void format_otlp(struct sink *sink, const struct selection *selection,
                 const struct format_options *options)
{
    (void)options;
    AUTO_VECTOR sample_types types = {0};
    sample_types_of_event(selection->profile, selection->event, &types);
    const struct sample_type *type = sample_types_find(&types, selection->metric);
    AUTO_VECTOR sample_list samples = {0};
    if (type) {
        sample_list_of_event(selection->profile, selection->event, selection, &samples);
        otlp_prepare(&samples, selection->profile, type);
    }

    struct otlp_contents contents = {
        .profile = selection->profile,
        .resource = &(struct resource_options){0},
        .samples = {samples.items, samples.count},
        .type = type,
        .period_type = sample_types_period(&types),
        .max_depth = SIZE_MAX,
    };
    otlp_encode(&contents, &sink->text);
}
