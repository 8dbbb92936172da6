#include "profile/copy.h"

#include "profile/transfer.h"

void profile_copy(struct profile *destination, const struct profile *source,
                  const struct profile_copy_options *options)
{
    AUTO_TRANSFER struct transfer transfer = {.into = destination,
                                              .from = source,
                                              .process_serial = options->process_serial,
                                              .context = options->context};
    for (size_t i = 0; i < options->sample_count; i++) {
        struct profile_sample sample = options->samples[i];
        if (options->shift_ns < 0 && sample.time_ns < -(uint64_t)options->shift_ns)
            continue;
        sample.time_ns += (uint64_t)options->shift_ns;
        sample.series = transfer_series(&transfer, sample.series);
        vector_push(&destination->samples, transfer_sample(&transfer, sample));
    }
}
