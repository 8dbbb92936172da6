#include "session/loss.h"

#include <stdio.h>

#include "base/text.h"

/* A failed write may have left some whole chunks, so the count is the most that can be missing. */
struct loss_text loss_describe(struct progress written, uint64_t samples)
{
    struct loss_text loss;
    snprintf(loss.text, sizeof(loss.text),
             "the recording ends after %s, and %s%s of its %s samples are lost",
             text_duration(written.duration_ns).text, samples > written.samples ? "up to " : "",
             text_count(samples - written.samples).text, text_count(samples).text);
    return loss;
}
