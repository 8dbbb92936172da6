/* OpenTelemetry's ProfilesData message, which is also the body of an export request. */
#pragma once

#include "format/resource.h"
#include "format/sample_types.h"

struct otlp_contents {
    const struct profile *profile;
    const struct resource_options *resource;
    struct sample_range samples; /* as otlp_prepare() leaves them */
    const struct sample_type *type;
    const struct sample_type *period_type; /* or NULL */
    size_t max_depth;
};

/* Removes the samples that count for nothing in `type`, and sorts the rest by process. */
void otlp_prepare(sample_list *samples, const struct profile *profile,
                  const struct sample_type *type);
/* Appends the message. Each process is a resource. */
void otlp_encode(const struct otlp_contents *contents, struct buffer *out);
