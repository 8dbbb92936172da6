/* OTLP profiles over HTTP, in binary. */
#include "format/otlp/otlp.h"

#include "base/protobuf.h"
#include "push/encoders.h"

enum {
    /* A Collector takes 20 MiB over HTTP, but may pass a request on over gRPC, which takes 4. */
    MAX_REQUEST_BYTES = 4 * 1000 * 1000,
    MAX_REMARK_BYTES = 1024,
};

/* Field numbers of profiles_service.proto. */
enum {
    RESPONSE_PARTIAL_SUCCESS = 1,

    PARTIAL_SUCCESS_REJECTED_PROFILES = 1,
    PARTIAL_SUCCESS_ERROR_MESSAGE = 2,
};

static bool encode_part(void *context, struct sample_range samples, size_t max_depth,
                        struct push_request *request)
{
    struct otlp_contents *contents = context;
    contents->samples = samples;
    contents->max_depth = max_depth;
    otlp_encode(contents, &request->body);
    request->path = xstrdup("/v1development/profiles");
    request->content_type = xstrdup("application/x-protobuf");
    return request->body.size <= MAX_REQUEST_BYTES;
}

static void encode_event(const struct profile *profile, const struct resource_options *resource,
                         const char *event, push_requests *requests)
{
    AUTO_VECTOR sample_types types = {0};
    sample_types_of_event(profile, event, &types);
    struct otlp_contents contents = {profile, resource, .period_type = sample_types_period(&types)};

    /* Stores know CPU time as a count of samples with a period. */
    contents.type =
        strcmp(event, "cpu") != 0 ? contents.period_type : sample_types_find(&types, "samples");
    if (!contents.type)
        return;

    AUTO_VECTOR sample_list samples = {0};
    sample_list_of_event(profile, event, NULL, &samples);
    otlp_prepare(&samples, profile, contents.type);
    push_split(&(struct push_splitter){encode_part, &contents, PROFILE_MAX_DEPTH},
               (struct sample_range){samples.items, samples.count}, requests);
}

void push_otlp_encode(const struct profile *profile, const struct resource_options *resource,
                      push_requests *requests)
{
    push_each_event(encode_event, profile, resource, requests);
}

bool push_otlp_is_retryable(long status)
{
    return status == 429 || status == 502 || status == 503 || status == 504;
}

static void read_partial_success(struct bytes message, struct push_remark *remark)
{
    struct cursor cursor = cursor_over(message);
    for (struct protobuf_field field; protobuf_next(&cursor, &field);) {
        if (field.number == PARTIAL_SUCCESS_REJECTED_PROFILES && field.value <= INT64_MAX) {
            remark->rejected_profiles = field.value;
        } else if (field.number == PARTIAL_SUCCESS_ERROR_MESSAGE && field.bytes.size) {
            free(remark->message);
            remark->message =
                xstrndup((const char *)field.bytes.data, MIN(field.bytes.size, MAX_REMARK_BYTES));
        }
    }
}

void push_otlp_read_reply(struct bytes reply, struct push_remark *remark)
{
    *remark = (struct push_remark){0};
    struct cursor cursor = cursor_over(reply);
    for (struct protobuf_field field; protobuf_next(&cursor, &field);) {
        if (field.number == RESPONSE_PARTIAL_SUCCESS)
            read_partial_success(field.bytes, remark);
    }
}
