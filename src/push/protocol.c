#include "push/protocol.h"

#include "analysis/runtime_stacks.h"
#include "profile/merge.h"
#include "push/encoders.h"
#include "push/pyroscope_name.h"

const struct push_protocol push_protocols[] = {
    {"otlp", true, push_otlp_encode, push_otlp_is_retryable, push_otlp_read_reply, 0},
    {"pyroscope", false, push_pyroscope_encode, push_pyroscope_is_retryable, NULL,
     PYROSCOPE_MAX_LABELS},
    {0},
};

void push_request_deinit(struct push_request *request)
{
    free(request->path);
    free(request->query);
    free(request->content_type);
    buffer_deinit(&request->body);
}

void push_each_event(push_event_encoder *encode, const struct profile *profile,
                     const struct resource_options *resource, push_requests *requests)
{
    AUTO_PROFILE struct profile shown;
    profile_init(&shown);
    if (runtime_stacks_exist(profile)) {
        profile_merge(&shown, profile);
        shown.totals = profile->totals;
        runtime_stacks_rewrite(&shown, SHOW_WITHOUT_INTERNALS);
        profile = &shown;
    }

    AUTO_TABLE struct table done = {0};
    vector_for_each (series, &profile->series) {
        if (!table_get(&done, series->event))
            encode(profile, resource, profile_text(profile, series->event), requests);
        table_set(&done, series->event, true);
    }
}

/* `is_forced` takes it whatever its size. */
static bool try_request(const struct push_splitter *splitter, struct sample_range samples,
                        size_t max_depth, bool is_forced, push_requests *requests)
{
    struct push_request request = {0};
    if (!splitter->encode(splitter->context, samples, max_depth, &request) && !is_forced) {
        push_request_deinit(&request);
        return false;
    }
    for (size_t i = 0; i < samples.count; i++)
        request.samples += samples.items[i].count;
    vector_push(requests, request);
    return true;
}

void push_split(const struct push_splitter *splitter, struct sample_range samples,
                push_requests *requests)
{
    size_t count = samples.count;
    size_t max_depth = splitter->max_depth;
    while (samples.count) {
        struct sample_range part = {samples.items, MIN(count, samples.count)};
        if (try_request(splitter, part, max_depth, !max_depth, requests)) {
            samples.items += part.count;
            samples.count -= part.count;
            count = part.count * 2;
            max_depth = splitter->max_depth;
        } else if (part.count > 1) {
            count = (part.count + 1) / 2;
        } else {
            max_depth /= 2;
        }
    }
}
