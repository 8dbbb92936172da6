/* Pyroscope's /ingest: one pprof profile for each event and set of labels. */
#include <ctype.h>
#include <inttypes.h>

#include "base/clock.h"
#include "base/gzip.h"
#include "format/pprof.h"
#include "format/resource.h"
#include "push/encoders.h"
#include "push/pyroscope_name.h"

enum {
    /* The server takes 4 MiB, but its rate limit never lets more than 2 MiB pass at once. */
    MAX_PROFILE_BYTES = 1024 * 1024,
    MAX_SAMPLES = 16000,
    /* Past 1,000 locations the server drops the innermost, and says nothing. */
    MAX_DEPTH = 999,
};

struct encoder {
    struct pprof_contents contents;
    const char *name;
    const push_requests *requests;
    size_t first_request; /* of those with this name */
};

static bool encode_part(void *context, struct sample_range samples, size_t max_depth,
                        struct push_request *request)
{
    struct encoder *encoder = context;
    const struct profile_totals *totals = &encoder->contents.profile->totals;
    encoder->contents.samples = samples;
    encoder->contents.max_depth = max_depth;
    /* Profiles with the same labels and millisecond can be taken for replicas of one. */
    encoder->contents.start_unix_ns =
        totals->start_unix_ns + (encoder->requests->count - encoder->first_request) * NS_PER_MS;

    AUTO_BUFFER struct buffer message = {0};
    bool fits = pprof_encode(&encoder->contents, &message) <= MAX_SAMPLES &&
                message.size <= MAX_PROFILE_BYTES;
    if (!fits && max_depth)
        return false;

    gzip_compress(&request->body, buffer_bytes(&message));
    uint64_t from = totals->start_unix_ns / NS_PER_SECOND;
    uint64_t until = (totals->start_unix_ns + totals->duration_ns) / NS_PER_SECOND;
    request->path = xstrdup("/ingest");
    request->query =
        xformat("name=%s&from=%" PRIu64 "&until=%" PRIu64 "&format=pprof&spyName=hotwick",
                encoder->name, from, MAX(until, from + 1));
    request->content_type = xstrdup("application/octet-stream");
    return fits;
}

/*
 * The server files a profile by its types' names: "samples" and all that contain "cpu" as CPU time,
 * "alloc_" as memory, "block_" as blocking. So other events keep their own names out of the types.
 */
static void choose_types(const sample_types *all, sample_types *types)
{
    vector_for_each (known, all) {
        struct sample_type type = *known;
        if (!strcmp(type.metric, "samples") && strcmp(type.event, "cpu") != 0)
            continue;
        if (!strcmp(type.event, "offcpu"))
            type.name = "waiting";
        else if (!strcmp(type.metric, "events"))
            type.name = "events";
        vector_push(types, type);
    }
}

/* A profile type's id has the period's type between colons, and that keeps counted events apart. */
static char *period_name(const struct sample_type *period)
{
    char *name = xstrdup(strcmp(period->metric, "events") != 0 ? period->name : period->event);
    for (char *at = name; *at; at++) {
        if (!isascii(*at) || !isalnum((unsigned char)*at))
            *at = '_';
    }
    return name;
}

/* Puts the index of a name in each sample's `thread`, so that equal stacks of a name add up. */
static void name_samples(const struct profile *profile, const struct resource_options *resource,
                         sample_list *samples, struct intern *names)
{
    AUTO_TABLE struct table known = {0};
    vector_for_each (sample, samples) {
        if (!table_get(&known, sample->thread)) {
            CLEANUP(resource_labels_release) resource_labels labels = {0};
            resource_labels_of_thread(profile, &profile->threads.items[sample->thread], resource,
                                      &labels);
            AUTO_BUFFER struct buffer name = {0};
            pyroscope_name(&labels, &name);
            table_set(&known, sample->thread, intern_add(names, name.data, name.size) + 1);
        }
        sample->thread = table_get(&known, sample->thread) - 1;
    }
    vector_sort(samples, sample_compare);
}

static void encode_event(const struct profile *profile, const struct resource_options *resource,
                         const char *event, push_requests *requests)
{
    AUTO_VECTOR sample_types all = {0};
    AUTO_VECTOR sample_types types = {0};
    sample_types_of_event(profile, event, &all);
    choose_types(&all, &types);
    const struct sample_type *sampled = sample_types_period(&types);
    if (!sampled)
        return;
    struct sample_type period = *sampled;
    AUTO_FREE char *name = period_name(sampled);
    period.name = name;

    AUTO_VECTOR sample_list samples = {0};
    AUTO_INTERN struct intern names = {0};
    sample_list_of_event(profile, event, NULL, &samples);
    name_samples(profile, resource, &samples, &names);

    struct encoder encoder = {{profile, .types = &types, .period_type = &period},
                              .requests = requests};
    for (size_t first = 0, end = 0; first < samples.count; first = end) {
        while (end < samples.count && samples.items[end].thread == samples.items[first].thread)
            end++;
        encoder.name = intern_string(&names, samples.items[first].thread);
        encoder.first_request = requests->count;
        push_split(&(struct push_splitter){encode_part, &encoder, MAX_DEPTH},
                   (struct sample_range){samples.items + first, end - first}, requests);
    }
}

void push_pyroscope_encode(const struct profile *profile, const struct resource_options *resource,
                           push_requests *requests)
{
    push_each_event(encode_event, profile, resource, requests);
}

/* The server answers 408 when it could not read the body, and 429 at its rate limit. */
bool push_pyroscope_is_retryable(long status)
{
    return status == 408 || status == 429 || (status >= 500 && status != 501 && status < 505);
}
