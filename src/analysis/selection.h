/* The part of a profile that a report shows: which samples, and what each of them weighs. */
#pragma once

#include "analysis/filter.h"
#include "base/error.h"
#include "base/text.h"
#include "profile/profile.h"

/* NULL asks for the profile's first event, and for the event's default metric. */
struct view_options {
    const char *event;
    const char *metric;
    bool lines;                  /* tell frames apart by source line */
    const struct filter *filter; /* or NULL; it must outlive the view */
};

enum view_field {
    VIEW_NOTHING,
    VIEW_COUNT,
    VIEW_VALUE,
};

struct view {
    const struct profile *profile;
    const char *event; /* these two are "" for a profile without events */
    const char *metric;
    bool is_default_metric; /* none was asked for */
    bool is_heap;
    bool is_level; /* the metric tells the state of one moment */
    bool lines;
    enum view_field *fields; /* for each series */
    bool *counted;           /* for each series, whether its counts are part of `samples` */
    uint64_t total;          /* of the metric */
    uint64_t samples;        /* for the heap: allocations, whatever the metric */
    uint64_t truncated;

    const struct filter *filter; /* NULL if it would have no terms */
    filter_kinds *rejections;    /* for each sample */
    uint64_t unfiltered_total;
    uint64_t unfiltered_samples;

    uint32_t *full_stacks; /* NULL, or each sample's stack with an interpreter's plumbing; owned */
};

/* An event or metric that the profile lacks is an error that lists those it has. */
MUST_USE struct error *view_init(struct view *view, const struct profile *profile,
                                 const struct view_options *options);
/* The same samples in another metric, which the event may lack. Only weights are valid in it. */
void view_init_like(struct view *view, const struct view *model, const char *metric);
/* Another event or metric of the samples that `model`'s filter kept. */
MUST_USE struct error *view_init_beside(struct view *view, const struct view *model,
                                        const char *event, const char *metric);
void view_deinit(struct view *view);
#define AUTO_VIEW CLEANUP(view_deinit)

static inline bool view_rejects(const struct view *view, const struct profile_sample *sample)
{
    return view->filter && view->rejections[sample - view->profile->samples.items];
}

/* Whether there were samples, and the filter left none, nor the later part of a wait. */
static inline bool view_is_filtered_out(const struct view *view)
{
    return view->unfiltered_samples && !view->samples && (view->is_heap || !view->total);
}

/* 0 for a sample that is left out. */
static inline uint64_t view_weight(const struct view *view, const struct profile_sample *sample)
{
    enum view_field field = view->fields[sample->series];
    if (field == VIEW_NOTHING || view_rejects(view, sample))
        return 0;
    return field == VIEW_COUNT ? sample->count : sample->value;
}

bool view_is_in_bytes(const struct view *view);
/* An amount of the metric, for people. */
struct short_text view_amount(const struct view *view, uint64_t amount);
/* Printable lines for a report's head: what was recorded; how much, and how well. */
void view_title(const struct view *view, struct buffer *out);
void view_summary(const struct view *view, struct buffer *out);
/* What the filter kept, as a third such line; nothing if there is no filter. */
void view_filter_summary(const struct view *view, struct buffer *out);
/* Why the view may be empty, or NULL if it is not. */
const char *view_empty_reason(const struct view *view);
